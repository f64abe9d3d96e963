! A procedure that GCC clones, and an OpenMP region.
program regions
  integer, volatile :: sink
  integer :: i

  sink = 60000
  call sweep (sink, 3)
  call sweep (sink, 3)
  !$omp parallel do num_threads(1)
  do i = 1, 200000
    if (mod (i, 10) == 0) sink = i
  end do
contains
  subroutine sweep (last, stride)
    integer, value :: last, stride
    integer, volatile :: cell
    integer :: j

    do j = 1, last * stride, stride
      if (mod (j, 7) == 0) cell = j
    end do
  end subroutine
end program
