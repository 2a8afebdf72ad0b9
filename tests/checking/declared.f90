! With an argument, the update is left out.
module settings
  implicit none
  real(8) :: factor = 1
  real(8), allocatable :: field(:)
  !$omp declare target(factor, field)
end module

program declared
  use settings
  implicit none
  integer :: i
  allocate (field(100), source=1d0)
  factor = 3
  !$omp target update to(factor) if(command_argument_count() == 0)
  !$omp target teams distribute parallel do map(always, tofrom: field)
  do i = 1, 100
    field(i) = field(i)*factor
  end do
  if (field(7) > 2) print '(a)', 'right'
end program
