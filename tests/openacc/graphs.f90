! Replays a recorded loop three times, and prints the result.
program graphs
  use iso_c_binding
  use openacc
  implicit none
  include 'openacc_3_3.inc'
  integer :: values(100), i
  type(c_ptr) :: graph

  values = 1
  call accx_begin_graph(1)
  !$acc parallel loop copy(values) async(1)
  do i = 1, 100
    values(i) = 2 * values(i)
  end do
  graph = accx_end_graph(1)
  do i = 1, 3
    call accx_replay_graph(graph, 1)
  end do
  call accx_destroy_graph(graph)
  print '(i0)', sum(values)
end program
