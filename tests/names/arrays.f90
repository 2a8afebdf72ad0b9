! Each kind of array, in either language. storage.c explains the comments.
program arrays
  use fields
  implicit none
  real(8), allocatable :: heap(:)
  real(8), pointer :: alias(:)
  real(8), target :: own(14)
  integer :: n
  n = command_argument_count() + 10
  allocate (pressure(n, 4), density(n), heap(n + 1))
  pressure = 0; density = 0; heap = 0; own = 0
  alias => own
  ! MOVES pressure(:,2:3) 160, density 80, table 72, heap 88, alias 112
  !$acc data copyin(pressure(:,2:3), density, table) &
  !$acc & copy(heap, alias)
  !$omp target data map(to: pressure(:,2:3), density, table) &
  !$omp & map(heap, alias)
  ! The dummy arguments are aliases of the module's arrays, and then of others.
  call update(density, table, n)
  call update(heap, own(1:9), n)
  !$omp end target data
  !$acc end data
  call compute(density, heap, n)
contains
  subroutine update(explicit, assumed, n)
    integer :: n
    real(8) :: explicit(n), assumed(:)
    ! MOVES explicit(2:5) 32, assumed 72, explicit 80
    !$acc update host(explicit(2:5), assumed)
    !$omp target update from(explicit(2:5), assumed)
    !$acc update device(explicit)
    !$omp target update to(explicit)
  end subroutine

  subroutine compute(explicit, assumed, n)
    integer :: n, i
    real(8) :: explicit(n), assumed(:), stack(15), automatic(n + 6)
    stack = 0
    ! MOVES explicit 80, assumed 88, stack 120, automatic 128, pressure 320, ~own(2:13) 96
    !$acc parallel loop copyin(own(2:13))
    !$omp target teams distribute parallel do map(to: own(2:13))
    do i = 2, n
      automatic(i) = assumed(i) + stack(i) + pressure(i, 1) + own(i)
      explicit(i) = automatic(i)
    end do
  end subroutine
end program
