! A module's declared variables, in either language. It prints whether the device has its own copy of them.
module state
  implicit none
  integer :: table(5) = [1, 2, 3, 4, 5]
  !$acc declare copyin(table)
  !$omp declare target(table)
contains
  integer function total()
    !$acc routine seq
    !$omp declare target
    total = sum(table)
  end function
end module

program declared
  use state
  implicit none
  integer :: seen(5)
  logical :: is_openmp = .false.
  !$ is_openmp = .true.
  table(2) = 20
  call look()
  if (seen(1) == 15) print '(a)', 'storage: separate'
  if (seen(1) == 33) print '(a)', 'storage: shared'
  !$acc update device(table(2:2))
  !$omp target update to(table)
  call look()
  if (seen(1) /= 33) error stop 'the update did not arrive'
contains
  subroutine look()
    if (is_openmp) then
      !$omp target map(from: seen)
      seen(1) = total()
      !$omp end target
    else
      !$acc serial copyout(seen)
      seen(1) = total()
      !$acc end serial
    end if
  end subroutine
end program
