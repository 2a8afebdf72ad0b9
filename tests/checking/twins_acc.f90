! Each scene has a mistake, which a second argument takes out. The first argument names the scene.
program twins
  implicit none
  type mesh_t
    integer :: length
    real(8), allocatable :: values(:)
  end type
  character(32) :: scene
  logical :: is_mended, is_right
  real(8), allocatable :: field(:, :)
  call get_command_argument(1, scene)
  is_mended = command_argument_count() > 1
  allocate(field(0:9, 10), source=1d0)
  select case (scene)
  case ('unattached')
    is_right = unattached()
  case ('outside')
    is_right = outside()
  case ('unwritten')
    is_right = unwritten()
  case ('stale')
    is_right = stale(field)
  case default
    is_right = prints()
  end select
  print '(a)', merge('right', 'wrong', is_right)
contains
  logical function unattached()
    type(mesh_t) :: mesh
    allocate(mesh%values(10), source=1d0)
    !$acc enter data copyin(mesh)
    !$acc enter data copyin(mesh%values) if(is_mended)
    !$acc serial present(mesh) ! // unattached
    mesh%values(3) = 2
    !$acc end serial
    !$acc exit data copyout(mesh%values)
    !$acc exit data delete(mesh)
    unattached = mesh%values(3) > 1
  end function

  logical function outside()
    integer :: last
    real(8) :: total
    last = merge(5, 6, is_mended)
    !$acc serial copyin(field(:, 1:5)) copyout(total) ! // outside
    total = field(0, last)
    !$acc end serial
    outside = nint(total) == 1
  end function

  logical function unwritten()
    real(8) :: total
    !$acc data create(field)
    !$acc update device(field) if(is_mended)
    !$acc serial copyout(total) ! // unwritten
    total = field(2, 2)
    !$acc end serial
    !$acc end data
    unwritten = nint(total) == 1
  end function

  logical function stale(cells)
    real(8) :: cells(:, :), total
    integer :: i
    total = 0
    !$acc data copyin(cells)
    cells(4, 4) = 2
    !$acc update device(cells) if(is_mended)
    !$acc parallel loop reduction(+:total) ! // stale
    do i = 1, size(cells, 1)
      total = total + cells(i, 4)
    end do
    !$acc end data
    stale = nint(total) == 11
  end function

  logical function prints()
    integer :: round
    do round = 1, 2
      print '(a, i0)', 'host ', round
      !$acc serial
      print '(a, i0)', 'device ', round
      !$acc end serial
    end do
    prints = .true.
  end function
end program
