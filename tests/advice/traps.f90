! The dummy argument is a packed copy of a row, and the local allocatable is made anew at each call.
program traps
  implicit none
  integer, allocatable :: table(:, :)
  integer :: step

  allocate (table(3, 1024), source=1)
  do step = 1, 12
    call advance(table(1, :))
  end do
  print *, table(1, 1)
contains
  subroutine advance(row)
    integer, intent(inout) :: row(1024)
    integer, allocatable :: scratch(:)
    integer :: i

    allocate (scratch(1024), source=2)
    !$acc parallel loop copy(row) copyin(scratch)
    do i = 1, 1024
      row(i) = row(i) + scratch(i)
    end do
  end subroutine
end program
