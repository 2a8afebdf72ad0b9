! What gfortran has gained since 12: allocatable components, private descriptors, and routines that give strings.
program main
  use omp_lib
  implicit none
  type :: row
    integer, allocatable :: values(:)
  end type
  type :: table
    integer :: n
    type(row), allocatable :: rows(:)
  end type
  type(table) :: t
  type(row) :: r
  integer, allocatable :: private(:)
  integer :: total
  integer(omp_interop_kind) :: object

  t%rows = [row([1, 2]), row([3, 4, 5]), row()]
  !$omp target enter data map(to: t)
  !$omp target map(from: total)
  total = sum(t%rows(1)%values) + sum(t%rows(2)%values) + merge(100, 0, allocated(t%rows(3)%values))
  t%rows(2)%values(3) = 50
  !$omp end target
  if (total /= 15 .or. t%rows(2)%values(3) /= 5) error stop 1
  !$omp target exit data map(from: t)
  if (t%rows(2)%values(3) /= 50) error stop 2

  r%values = [1, 2, 3]
  !$omp target enter data map(to: r%values)
  !$omp target map(r%values)
  r%values = 2*r%values
  !$omp end target
  if (sum(r%values) /= 6) error stop 3
  !$omp target exit data map(from: r%values)
  if (sum(r%values) /= 12) error stop 4

  private = [1, 2, 3]
  !$omp parallel num_threads(1)
  !$omp target firstprivate(private) map(from: total) nowait
  total = sum(private)
  private(1) = 0
  !$omp end target
  private(2) = 20
  !$omp end parallel
  if (total /= 6 .or. private(1) /= 1) error stop 5

  if (omp_get_device_from_uid(omp_get_uid_from_device(3)) /= 3) error stop 6
  if (omp_get_device_from_uid(omp_get_uid_from_device(2_8)) /= 2) error stop 7
  !$omp interop init(target: object)
  if (omp_get_interop_str(object, omp_ipr_vendor_name) /= 'unknown') error stop 8
  if (omp_get_interop_name(object, omp_ipr_device_num) /= 'device_num') error stop 9
  if (omp_get_interop_type_desc(object, omp_ipr_device_num) /= 'int') error stop 10
  if (omp_get_interop_rc_desc(object, omp_irc_success) /= 'success') error stop 11
  !$omp interop destroy(object)
  print '(a)', 'ok'
end program
