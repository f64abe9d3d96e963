! A procedure for each kind of symbol that GCC makes of Fortran.

module procedures
  interface
    subroutine hit (number) bind (c)
      integer, value :: number
    end subroutine
  end interface
contains
  subroutine unit_of_count (n) bind (c)
    integer, value :: n
    do i = 1, n
      call hit (0)
    end do
  end subroutine

  subroutine in_module (n)
    integer, value :: n
    do i = 1, n
      if (mod (i, 4) == 0) then
        call hit (1)
      end if
    end do
    call contained (n)
  contains
    subroutine contained (last)
      integer, value :: last
      do j = 1, last
        if (mod (j, 8) == 0) then
          call hit (2)
        end if
      end do
    end subroutine
  end subroutine

  subroutine bound (n) bind (c, name = "bound_v2")
    integer, value :: n
    do i = 1, n
      if (mod (i, 3) == 0) then
        call hit (3)
      end if
    end do
  end subroutine
end module

subroutine outside (n)
  use procedures
  do i = 1, n
    if (mod (i, 5) == 0) then
      call hit (4)
    end if
  end do
  return
entry other_entry (n)
end subroutine

program symbols
  use procedures
  n = 24000 + command_argument_count ()
  call unit_of_count (n)
  call in_module (n)
  call bound (n)
  call outside (n)
  call contained (n)
contains
  subroutine contained (last)
    integer, value :: last
    do j = 1, last
      if (mod (j, 2) == 0) then
        call hit (5)
      end if
    end do
  end subroutine
end program
