! A declared allocatable and a common block that only a routine names, and an array that kernels only get passed.
module arrays
  implicit none
  integer, allocatable :: values(:)
  integer :: passed(6), first, second
  logical :: is_openmp = .false.
  common /pair/ first, second
  !$acc declare create(values, passed)
  !$omp declare target(values, passed, /pair/)
contains
  integer function advance()
    !$acc routine seq
    !$omp declare target
    values(2) = values(2) + 1
    advance = values(2)
    !$ advance = advance + second - 4
  end function

  subroutine twice(array)
    integer :: array(6)
    if (is_openmp) then
      !$omp target
      array(3) = 2 * array(3)
      !$omp end target
    else
      !$acc serial present(array)
      array(3) = 2 * array(3)
      !$acc end serial
    end if
  end subroutine
end module

program declared
  use arrays
  implicit none
  integer :: seen(5)
  !$ is_openmp = .true.
  allocate(values(2:9), source=5)
  second = 4
  !$omp target update to(second)
  !$omp target enter data map(to: values)
  if (is_openmp) then
    !$omp target map(from: seen)
    seen(1) = advance()
    !$omp end target
  else
    !$acc serial copyout(seen)
    seen(1) = advance()
    !$acc end serial
  end if
  !$omp target exit data map(from: values)
  !$acc update self(values)
  if (seen(1) /= 6 .or. values(2) /= 6) error stop 'the routine had another array'
  passed(3) = 4
  !$acc update device(passed)
  !$omp target update to(passed)
  call twice(passed)
  !$acc update self(passed)
  !$omp target update from(passed)
  if (passed(3) /= 8) error stop 'the array was not present'
end program
