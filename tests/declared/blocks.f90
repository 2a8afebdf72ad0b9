! A declared variable with two levels of allocatable components, which only a routine names.
module mesh
  implicit none
  type block_data
    integer, allocatable :: values(:)
  end type
  type grid_data
    type(block_data), allocatable :: blocks(:)
  end type
  type(grid_data) :: grid
  !$acc declare create(grid)
contains
  subroutine advance(i)
    !$acc routine seq
    integer, value :: i
    grid%blocks(i)%values(2) = 2 * grid%blocks(i)%values(1)
  end subroutine
end module

program nested
  use mesh
  implicit none
  integer :: i
  allocate(grid%blocks(3))
  !$acc enter data copyin(grid%blocks)
  do i = 1, 3
    allocate(grid%blocks(i)%values(10), source=i)
    !$acc enter data copyin(grid%blocks(i)%values)
  end do
  !$acc parallel loop
  do i = 1, 3
    call advance(i)
  end do
  do i = 1, 3
    !$acc update self(grid%blocks(i)%values)
    if (grid%blocks(i)%values(2) /= 2 * i) error stop 'the routine had another array'
  end do
end program
