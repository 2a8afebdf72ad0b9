! The routines of OpenACC 3.3 that gfortran's openacc module lacks, and this runtime's graphs, for free-form source:
!
!   use openacc
!   implicit none
!   include 'openacc_3_3.inc'
!
! A name cannot be declared twice, so `offload flags` gives a newer gfortran a copy that ends before those of its module.
! Sizes are integer(c_size_t), and device addresses and graphs are type(c_ptr).
integer, parameter :: acc_device_cpu = 3, acc_async_default = -3

interface
  subroutine acc_init_device(dev_num, dev_type) bind(c)
    use iso_c_binding
    integer(c_int), value :: dev_num, dev_type
  end subroutine
  subroutine acc_shutdown_device(dev_num, dev_type) bind(c)
    use iso_c_binding
    integer(c_int), value :: dev_num, dev_type
  end subroutine
  function acc_get_default_async() bind(c)
    use iso_c_binding
    integer(c_int) :: acc_get_default_async
  end function
  subroutine acc_set_default_async(async_arg) bind(c)
    use iso_c_binding
    integer(c_int), value :: async_arg
  end subroutine
  function acc_async_test_device(wait_arg, dev_num) bind(c)
    use iso_c_binding
    integer(c_int), value :: wait_arg, dev_num
    logical(c_bool) :: acc_async_test_device
  end function
  function acc_async_test_all_device(dev_num) bind(c)
    use iso_c_binding
    integer(c_int), value :: dev_num
    logical(c_bool) :: acc_async_test_all_device
  end function
  subroutine acc_wait_device(wait_arg, dev_num) bind(c)
    use iso_c_binding
    integer(c_int), value :: wait_arg, dev_num
  end subroutine
  subroutine acc_wait_device_async(wait_arg, async_arg, dev_num) bind(c)
    use iso_c_binding
    integer(c_int), value :: wait_arg, async_arg, dev_num
  end subroutine
  subroutine acc_wait_all_device(dev_num) bind(c)
    use iso_c_binding
    integer(c_int), value :: dev_num
  end subroutine
  subroutine acc_wait_all_device_async(async_arg, dev_num) bind(c)
    use iso_c_binding
    integer(c_int), value :: async_arg, dev_num
  end subroutine
  function acc_wait_any(count, wait_arg) bind(c, name='acc_wait_any_f')
    use iso_c_binding
    integer(c_int), value :: count
    integer(c_int), dimension(*) :: wait_arg
    integer(c_int) :: acc_wait_any
  end function
  function acc_wait_any_device(count, wait_arg, dev_num) bind(c, name='acc_wait_any_device_f')
    use iso_c_binding
    integer(c_int), value :: count
    integer(c_int), dimension(*) :: wait_arg
    integer(c_int), value :: dev_num
    integer(c_int) :: acc_wait_any_device
  end function
  subroutine acc_memcpy_d2d(dest, src, bytes, dev_num_dest, dev_num_src) bind(c)
    use iso_c_binding
    type(*), dimension(*) :: dest, src
    integer(c_size_t), value :: bytes
    integer(c_int), value :: dev_num_dest, dev_num_src
  end subroutine
  subroutine acc_memcpy_d2d_async(dest, src, bytes, dev_num_dest, dev_num_src, async_arg) bind(c)
    use iso_c_binding
    type(*), dimension(*) :: dest, src
    integer(c_size_t), value :: bytes
    integer(c_int), value :: dev_num_dest, dev_num_src
    integer(c_int), value :: async_arg
  end subroutine
  subroutine accx_begin_graph(async_arg) bind(c)
    use iso_c_binding
    integer(c_int), value :: async_arg
  end subroutine
  function accx_end_graph(async_arg) bind(c)
    use iso_c_binding
    integer(c_int), value :: async_arg
    type(c_ptr) :: accx_end_graph
  end function
  subroutine accx_replay_graph(graph, async_arg) bind(c)
    use iso_c_binding
    type(c_ptr), value :: graph
    integer(c_int), value :: async_arg
  end subroutine
  subroutine accx_destroy_graph(graph) bind(c)
    use iso_c_binding
    type(c_ptr), value :: graph
  end subroutine
end interface

! In the module from gfortran 16:
interface
  subroutine acc_memcpy_device(dest, src, bytes) bind(c)
    use iso_c_binding
    type(c_ptr), value :: dest, src
    integer(c_size_t), value :: bytes
  end subroutine
  subroutine acc_memcpy_device_async(dest, src, bytes, async_arg) bind(c)
    use iso_c_binding
    type(c_ptr), value :: dest, src
    integer(c_size_t), value :: bytes
    integer(c_int), value :: async_arg
  end subroutine
  subroutine acc_copyout_finalize_async(data_arg, bytes, async_arg) bind(c)
    use iso_c_binding
    type(*), dimension(*) :: data_arg
    integer(c_size_t), value :: bytes
    integer(c_int), value :: async_arg
  end subroutine
  subroutine acc_delete_finalize_async(data_arg, bytes, async_arg) bind(c)
    use iso_c_binding
    type(*), dimension(*) :: data_arg
    integer(c_size_t), value :: bytes
    integer(c_int), value :: async_arg
  end subroutine
end interface

! In the module from gfortran 14:
interface
  function acc_malloc(bytes) bind(c)
    use iso_c_binding
    integer(c_size_t), value :: bytes
    type(c_ptr) :: acc_malloc
  end function
  subroutine acc_free(data_dev) bind(c)
    use iso_c_binding
    type(c_ptr), value :: data_dev
  end subroutine
  subroutine acc_map_data(data_arg, data_dev, bytes) bind(c)
    use iso_c_binding
    type(*), dimension(*) :: data_arg
    type(c_ptr), value :: data_dev
    integer(c_size_t), value :: bytes
  end subroutine
  subroutine acc_unmap_data(data_arg) bind(c)
    use iso_c_binding
    type(*), dimension(*) :: data_arg
  end subroutine
  function acc_deviceptr(data_arg) bind(c)
    use iso_c_binding
    type(*), dimension(*) :: data_arg
    type(c_ptr) :: acc_deviceptr
  end function
  function acc_hostptr(data_dev) bind(c)
    use iso_c_binding
    type(c_ptr), value :: data_dev
    type(c_ptr) :: acc_hostptr
  end function
  subroutine acc_memcpy_to_device(dest, src, bytes) bind(c)
    use iso_c_binding
    type(c_ptr), value :: dest
    type(*), dimension(*) :: src
    integer(c_size_t), value :: bytes
  end subroutine
  subroutine acc_memcpy_to_device_async(dest, src, bytes, async_arg) bind(c)
    use iso_c_binding
    type(c_ptr), value :: dest
    type(*), dimension(*) :: src
    integer(c_size_t), value :: bytes
    integer(c_int), value :: async_arg
  end subroutine
  subroutine acc_memcpy_from_device(dest, src, bytes) bind(c)
    use iso_c_binding
    type(*), dimension(*) :: dest
    type(c_ptr), value :: src
    integer(c_size_t), value :: bytes
  end subroutine
  subroutine acc_memcpy_from_device_async(dest, src, bytes, async_arg) bind(c)
    use iso_c_binding
    type(*), dimension(*) :: dest
    type(c_ptr), value :: src
    integer(c_size_t), value :: bytes
    integer(c_int), value :: async_arg
  end subroutine
end interface
