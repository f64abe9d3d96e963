! Code that gfortran gives the position of another statement.

subroutine arms (v, n, s)
  integer :: n, v(n), i, s
  do i = 1, n
    select case (mod (i, 5))
    case (0)
      s = s + v(i) / 3                          ! check
    case (1)
      s = ieor (s, v(i))                        ! check
    case (2)
      v(i) = iand (s, 255)                      ! check
    case default
      s = s / (iand (v(i), 3) + 1)              ! last
    end select
  end do
end subroutine

subroutine insert (v, n, k)
  integer :: n, v(n), j, k
  j = n - 1
  do
    if (j < 1) exit
    if (v(j) <= k) exit
    v(j + 1) = v(j)                             ! check
    j = j - 1                                   ! check
  end do
  v(j + 1) = k
end subroutine

program main
  integer :: v(400), s, i
  integer, volatile :: n = 400
  v = 1
  s = 0
  do i = 1, 200
    call arms (v, n, s)
    call insert (v, n, -i)
  end do
  if (s + v(1) == 12345) stop 1
end program
