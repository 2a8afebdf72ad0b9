! Optional arrays with descriptors, which flang leaves undefined if they are absent.
module optional_tests
  implicit none
contains
  ! -1 if it is absent.
  integer function implicit_sum(values) result(total)
    integer, optional, intent(in) :: values(:, :)
    integer :: i, j
    total = 0
    !$omp target teams distribute parallel do reduction(+: total)
    do i = 1, 1
      if (present(values)) then
        do j = 1, size(values, 2)
          total = total + values(1, j)
        end do
      else
        total = -1
      end if
    end do
  end function

  logical function is_there(values)
    integer, optional, intent(in) :: values(:)
    !$omp target map(to: values) map(from: is_there)
    is_there = present(values)
    !$omp end target
  end function

  logical function has_section(values, last)
    integer, optional, intent(in) :: values(:)
    integer, intent(in) :: last
    !$omp target map(to: values(1:last)) map(from: has_section)
    has_section = present(values)
    !$omp end target
  end function

  logical function has_allocatable(values)
    integer, allocatable, optional, intent(in) :: values(:)
    !$omp target map(from: has_allocatable)
    has_allocatable = present(values)
    !$omp end target
  end function
end module

program optional
  use checks
  use optional_tests
  implicit none
  integer :: table(2, 3), sums(4)
  integer, allocatable :: unallocated(:)
  logical :: found(4)

  table = 2
  ! An absent one comes both first, and where a present one has left its descriptor.
  sums(1) = implicit_sum()
  sums(2) = implicit_sum(table)
  sums(3) = implicit_sum()
  sums(4) = implicit_sum(table(:, 1:0))
  call check(all(sums == [-1, 6, -1, 0]), 'an implicit map')
  found(1) = is_there()
  found(2) = is_there(table(:, 1))
  found(3) = is_there()
  found(4) = is_there(table(1:0, 1))
  call check(all(found .eqv. [.false., .true., .false., .true.]), 'a map clause')
  call check(has_section(table(:, 1), 0), 'an empty section')
  call check(has_allocatable(unallocated), 'an unallocated array')
  call finish()
end program
