! A module's variable that the host changes. An argument adds the update.
module physics
  implicit none
  real(8) :: step = 1, unchanged(3) = 2
  !$omp declare target(step, unchanged)
end module

program declared
  use physics
  implicit none
  real(8) :: seen
  step = 4
  !$omp target update to(step) if(command_argument_count() > 0)
  !$omp target map(from: seen)
  seen = step * unchanged(2)
  !$omp end target
  print '(i0)', nint(seen)
end program
