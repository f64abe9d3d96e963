! Fortran has no statement markers.  See unmarked.c for the comments.

module grid
  implicit none
  real(8) :: cells(64, 8), total
contains
  real(8) function damp (x)                     ! entries
    real(8), intent(in) :: x
    if (x > 56d0) then                          ! check
      damp = sqrt (x)                           ! check
    else
      damp = x * 0.5d0                          ! check
    end if
  end function

  subroutine relax (n, m)
    integer, intent(in) :: n, m
    integer :: i, j
    real(8) :: t
    do j = 1, m
      t = j
      do i = 1, n
        t = t * 0.5d0 + cells(i, j)             ! check
        total = total + t + damp (cells(i, j))
      end do
    end do
  end subroutine
end module

program main
  use grid
  implicit none
  integer :: i
  integer, volatile :: n = 64, m = 8
  do i = 1, 64
    cells(i, :) = i
  end do
  do i = 1, 200
    call relax (n, m)
  end do
  if (total < 0) stop 1
end program
