! Leaves output in gfortran's buffers, and then calls a C function that stops the program.
subroutine write_and_stop() bind(c)
  use iso_c_binding
  implicit none
  interface
    integer(c_int) function make_mistake() bind(c)
      import
    end function
  end interface
  integer :: unit

  open(newunit=unit, file='results.txt')
  write(unit, '(a)') 'to a file'
  print '(a)', 'from Fortran'
  ! Inside an I/O statement, which holds the unit's lock.
  print *, make_mistake()
end subroutine
