! Allocatable components follow their variable, also where gfortran does not list them.
program main
  use iso_c_binding
  use omp_lib
  implicit none
  type :: row
    integer :: n = 0
    integer, allocatable :: values(:)
  end type
  type :: table
    type(row), allocatable :: rows(:)
    integer, allocatable :: scalar
    integer, pointer :: other(:)
  end type
  type(table), target :: t
  type(row), allocatable :: rows(:)
  integer :: round, total

  allocate (t%rows(2), t%scalar, t%other(2))
  t%rows(2)%values = [0, 0]
  do round = 1, 3
    t%rows(2)%values(:) = round
    t%scalar = round
    !$omp target enter data map(to: t, t%other)
    !$omp target enter data map(to: t)
    !$omp target map(from: total)
    total = sum(t%rows(2)%values) + t%scalar
    !$omp end target
    if (total /= 3*round) error stop 1
    if (round == 1) then
      !$omp target exit data map(delete: t)
    else
      !$omp target exit data map(release: t)
      if (.not. is_present(c_loc(t%rows(2)%values))) error stop 2
      !$omp target exit data map(release: t)
    end if
    if (is_present(c_loc(t%rows(2)%values)) .or. is_present(c_loc(t%scalar))) error stop 3
    ! A pointer's target is no part of the variable.
    if (.not. is_present(c_loc(t%other))) error stop 4
  end do

  !$omp target data map(to: t)
  !$omp target
  t%rows(2)%n = 7
  t%rows(2)%values(1) = 8
  !$omp end target
  !$omp target update from(t)
  !$omp end target data
  if (t%rows(2)%n /= 7 .or. t%rows(2)%values(1) /= 8) error stop 5

  rows = [row(1, [1, 2]), row(2, [3])]
  !$omp target data map(to: rows)
  rows(2)%values(1) = 30
  !$omp target update to(rows)
  !$omp target
  rows(1)%values(2) = rows(2)%values(1)
  !$omp end target
  !$omp target update from(rows)
  !$omp end target data
  if (rows(1)%values(2) /= 30) error stop 6
  print '(a)', 'ok'
contains
  logical function is_present(address)
    type(c_ptr), intent(in) :: address
    is_present = omp_target_is_present(address, omp_get_default_device()) /= 0
  end function
end program
