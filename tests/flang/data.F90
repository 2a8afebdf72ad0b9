! Fortran's kinds of data, mapped to a device with memory of its own. gfortran 12 cannot map allocatable members.
module data_tests
  use checks
  use iso_c_binding
  use omp_lib
  implicit none
  integer, parameter :: n = 100
  type mesh
    integer :: steps
    integer, allocatable :: cells(:), edges(:, :)
    integer, pointer :: view(:) => null()
  end type
  type model
    type(mesh) :: fine
    integer :: weights(4)
  end type
  integer :: table(4) = [1, 2, 3, 4]
  integer, allocatable :: pool(:)
  integer, allocatable, target :: saved(:)
  !$omp declare target(table, pool)
contains
  integer function looked_up(i)
    !$omp declare target
    integer, value :: i
    looked_up = table(i) + pool(i)
  end function

  subroutine double_all(values)
    integer, intent(inout) :: values(:, :)
    integer :: i, j
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, size(values, 2)
      do i = 1, size(values, 1)
        values(i, j) = 2 * values(i, j)
      end do
    end do
  end subroutine

  subroutine arrays()
    integer, allocatable, target :: a(:), grid(:, :)
    integer, pointer :: p(:)
    integer :: i, first

    allocate(a(-3:n), grid(5, 6), source=1)
    !$omp target enter data map(to: a)
    !$omp target teams distribute parallel do
    do i = lbound(a, 1), ubound(a, 1)
      a(i) = i
    end do
    call check(all(a == 1), 'the device has a copy')
    !$omp target update from(a(2:4))
    call check(all(a(1:5) == [1, 2, 3, 4, 1]), 'an update of a section')
    p => a(10:20)
    !$omp target map(from: first)
    first = p(1)
    p = -p
    !$omp end target
    call check(first == 10 .and. associated(p, a(10:20)), 'a pointer into mapped data')
    !$omp target exit data map(from: a)
    call check(all(a == [(i, i = -3, 9), (-i, i = 10, 20), (i, i = 21, n)]), 'an allocatable')

    call double_all(grid)
    call double_all(grid(:, 2:3))
    call check(all(grid(5, :) == [2, 4, 4, 2, 2, 2]), 'an assumed shape')
  end subroutine

  subroutine derived_types()
    type(model) :: whole
    integer, target :: viewed(3)
    integer :: i

    allocate(whole%fine%cells(n), whole%fine%edges(2, 3), source=1)
    whole%fine%steps = 3
    whole%weights = 2
    viewed = 5
    whole%fine%view => viewed
    !$omp target teams distribute parallel do map(whole%fine%cells, whole%fine%view) map(to: whole%weights)
    do i = 1, n
      whole%fine%cells(i) = i * whole%weights(2)
      if (i <= 3) whole%fine%view(i) = whole%fine%view(i) + i
    end do
    call check(all(whole%fine%cells == [(2 * i, i = 1, n)]) .and. all(viewed == [6, 7, 8]), 'members')

    associate(fine => whole%fine)
      call count_steps(fine)
      call check(all(fine%edges == 4) .and. size(fine%cells) == n, 'a type with its allocatable members')
    end associate
  end subroutine

  subroutine count_steps(fine)
    type(mesh), intent(inout) :: fine
    !$omp target data map(fine)
    !$omp target
    fine%edges(:, :) = fine%edges + fine%steps
    !$omp end target
    call check(all(fine%edges == 1), 'a member has a copy')
    !$omp end target data
  end subroutine

  subroutine declared()
    integer :: found(4), i

    allocate(pool(4), source=10)
    table = -1
    !$omp target enter data map(always, to: pool)
    !$omp target teams distribute parallel do map(from: found)
    do i = 1, 4
      found(i) = looked_up(i)
    end do
    call check(all(found == [11, 12, 13, 14]), 'declared variables')
    !$omp target update to(table)
    !$omp target map(from: found)
    found = looked_up(2)
    !$omp end target
    call check(all(found == 9), 'an update of one')
    !$omp target exit data map(release: pool)
  end subroutine

  ! The host's address of each array is in `host`.
  subroutine device_addresses(local, assumed, host)
    integer, allocatable, target, intent(inout) :: local(:)
    integer, target, intent(inout) :: assumed(:)
    type(c_ptr), intent(in) :: host(3)
    type(c_ptr) :: device(3), pointer
    integer :: i

    device = [(omp_get_mapped_ptr(host(i), omp_get_default_device()), i = 1, 3)]
    !$omp target data use_device_addr(local, assumed, saved)
    call check(c_associated(c_loc(local), device(1)) .and. size(local) == 5, 'use_device_addr')
    call check(c_associated(c_loc(assumed), device(2)) .and. size(assumed) == 6, 'that of an assumed shape')
    call check(c_associated(c_loc(saved), device(3)) .and. lbound(saved, 1) == -2, "that of a module's array")
    !$omp target has_device_addr(saved)
    saved(0) = 9
    !$omp end target
    !$omp end target data
    !$omp target data map(saved, assumed) use_device_addr(saved, assumed)
    call check(c_associated(c_loc(saved), device(3)) .and. c_associated(c_loc(assumed), device(2)), &
               'use_device_addr beside map')
    !$omp end target data
    pointer = host(2)
    !$omp target data use_device_ptr(pointer)
    call check(c_associated(pointer, device(2)), 'use_device_ptr')
    !$omp end target data
  end subroutine

  subroutine addresses(absent)
    integer, optional, intent(inout) :: absent(3)
    integer, allocatable, target :: local(:)
    integer, target :: fixed(6)
    logical :: is_present

    fixed = 0
    allocate(local(5), saved(-2:4), source=0)
    !$omp target data map(local, fixed, saved)
    call device_addresses(local, fixed, [c_loc(local), c_loc(fixed), c_loc(saved)])
    call check(saved(0) == 0, 'has_device_addr leaves the host alone')
    !$omp end target data
    call check(saved(0) == 9, 'has_device_addr')
    !$omp target map(absent) map(from: is_present)
    is_present = present(absent)
    !$omp end target
    call check(.not. is_present, 'an absent argument')
  end subroutine

  subroutine deferred()
    integer :: a(n), i, round

    a = 0
    do round = 1, 20
      !$omp target teams distribute parallel do map(a) depend(inout: a) nowait
      do i = 1, n
        a(i) = mod(3 * a(i) + i, 1000)
      end do
    end do
    !$omp taskwait
    call check(all(a == [(mod(200 * i, 1000), i = 1, n)]), 'nowait and depend')
  end subroutine
end module

program data
  use data_tests
  implicit none
  call arrays()
  call derived_types()
  call declared()
  call addresses()
  call deferred()
  call finish()
end program
