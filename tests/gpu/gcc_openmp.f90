! Descriptors, a member and a declared allocatable, as gfortran builds them for PTX. Stops with the failed check's number.
module state
  implicit none
  integer, allocatable :: shared(:)
  !$omp declare target(shared)
contains
  subroutine add(values, amount)
    real(8), intent(inout) :: values(:, :)
    real(8), intent(in) :: amount
    integer :: column
    !$omp target teams distribute parallel do map(values)
    do column = 1, size(values, 2)
      values(:, column) = values(:, column) + amount
    end do
  end subroutine
end module

program descriptors
  use state
  implicit none
  type box
    integer, pointer :: values(:)
  end type
  real(8), allocatable :: grid(:, :)
  type(box) :: b

  allocate(grid(-1:2, 3:5), source=1d0)
  !$omp target enter data map(to: grid)
  call add(grid, 2d0)
  !$omp target
  grid(-1, 3) = size(grid)
  !$omp end target
  if (nint(sum(grid)) /= 12) error stop 1
  !$omp target exit data map(from: grid)
  if (nint(sum(grid)) /= 45) error stop 2

  allocate(b%values(2:17), shared(4), source=2)
  !$omp target enter data map(always, to: shared)
  shared = 0
  !$omp target map(b, b%values)
  b%values(17) = b%values(17) * shared(4)
  !$omp end target
  if (b%values(17) /= 4) error stop 3
  print '(a)', 'right'
end program
