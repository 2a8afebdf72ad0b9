! Leaves output in the Fortran runtime's buffers, and then makes a mistake that stops the program.
program stopping
  implicit none
  character(16) :: surroundings
  integer :: unit, ignored

  call get_command_argument(1, surroundings)
  open(newunit=unit, file='results.txt')
  write(unit, '(a)') 'to a file'
  print '(a)', 'to standard output'
  select case (surroundings)
  case ('print')
    ! An I/O statement holds its unit's lock.
    print *, mistake()
  case ('write')
    write(unit, *) mistake()
  case default
    !$omp parallel num_threads(2) private(ignored)
    ignored = mistake()
    !$omp end parallel
  end select
contains
  integer function mistake()
    integer :: a(8)
    a = 0
    !$omp target enter data map(to: a(1:4))
    !$omp target map(a(2:8))
    a(2) = 1
    !$omp end target
    mistake = a(2)
  end function
end program
