! gfortran's debug information has a block's variables before the block begins. storage.c explains the comments.
program scopes
  implicit none
  real(8), allocatable, target :: a(:), b(:)
  real(8) :: first(26), second(27)
  common /both/ first, second
  allocate(a(11), b(12))
  ! MOVES ~first 208, ~second 216
  !$acc data copyin(/both/)
  !$acc end data
  associate(q => a, r => b)
    ! MOVES q 88, r 96
    !$acc data copyin(r, q)
    !$acc end data
  end associate
  ! MOVES a 88, b 96
  !$acc enter data copyin(a, b)
  block
    real(8) :: a(15)
    a = 1
    print *, a(1)
  end block
end program
