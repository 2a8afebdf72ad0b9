//! One remote call, from its first packet to its last.

use crate::error::{Error, Result};
use crate::heap::Heap;
use crate::opcode::{Destination, Operation};
use crate::port::Port;
use crate::{callbacks, printf, stdio};
use std::ffi::{c_int, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// It is set before the kernel that ends the program can finish.
pub(crate) static IS_ENDING: AtomicBool = AtomicBool::new(false);

/// What an image's calls need beside their ports.
#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) heap: Arc<Heap>,
    /// The front end's part of ending the program.
    pub(crate) clean_up: fn(),
}

pub(crate) async fn serve(mut port: Port, context: Context) {
    if let Err(error) = dispatch(&mut port, &context).await {
        frontend::stop::stop(format_args!("a kernel on {} {error}", context.heap.queue().device()), context.clean_up);
    }
    port.close();
}

async fn dispatch(port: &mut Port, context: &Context) -> Result {
    if callbacks::offer(port)? {
        return Ok(());
    }
    match port.opcode.operation().ok_or(Error::Unserved(port.opcode))? {
        Operation::Nothing => Ok(()),
        Operation::Exit => frontend::stop::exit(last_word(port).await as c_int, context.clean_up),
        Operation::Abort => {
            last_word(port).await;
            std::process::abort()
        }
        Operation::HostCall => host_call(port).await,
        Operation::Malloc => {
            let requests = port.receive().await;
            port.reply(requests, |[bytes, ..]| Ok(context.heap.allocate(bytes as usize).unwrap_or(0) as i64)).await
        }
        Operation::Free => {
            port.receive().await.into_iter().for_each(|[address, ..]| free(&context.heap, address as usize));
            Ok(())
        }
        Operation::Printf(destination, packing) => printf::serve(port, destination, packing).await,
        Operation::Write(destination) => stdio::write(port, destination, b"").await,
        Operation::Puts => stdio::write(port, Destination::Stdout, b"\n").await,
        Operation::Fread => stdio::fread(port).await,
        Operation::Fgets => stdio::fgets(port).await,
        Operation::Fopen => stdio::fopen(port).await,
        Operation::Fclose => stdio::on_stream(port, libc::fclose).await,
        Operation::Feof => stdio::on_stream(port, libc::feof).await,
        Operation::Ferror => stdio::on_stream(port, libc::ferror).await,
        Operation::Ftell => stdio::on_stream(port, libc::ftell).await,
        Operation::Clearerr => stdio::clearerr(port).await,
        Operation::Fseek => stdio::fseek(port).await,
        Operation::Fflush => stdio::fflush(port).await,
        Operation::Ungetc => stdio::ungetc(port).await,
        Operation::Remove => stdio::on_string(port, libc::remove).await,
        Operation::Rename => stdio::rename(port).await,
        Operation::System => stdio::on_string(port, libc::system).await,
    }
}

/// A client that ends the program first checks that the server listens, and then sends the status. The first lane's counts.
async fn last_word(port: &mut Port) -> u64 {
    let greetings = port.receive().await;
    IS_ENDING.store(true, Ordering::Relaxed);
    port.send(&greetings).await;
    port.receive().await.first().map_or(0, |packet| packet[0])
}

/// Calls each lane's function with a copy of that lane's bytes.
async fn host_call(port: &mut Port) -> Result {
    let (arguments, functions) = (port.receive_bytes().await, port.receive().await);
    port.reply(arguments.into_iter().zip(functions), |(bytes, [address, ..])| {
        // The bytes are some struct, so they are aligned as `malloc` would.
        let mut aligned = vec![0u128; bytes.len().div_ceil(size_of::<u128>())];
        // SAFETY: the copy has room, and the client vouches for the function.
        unsafe {
            aligned.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            let function = frontend::loader::function_at::<unsafe extern "C" fn(*mut c_void) -> i64>(address as usize);
            Ok(function.ok_or(Error::Null("host function"))?(aligned.as_mut_ptr().cast()))
        }
    })
    .await
}

fn free(heap: &Heap, address: usize) {
    if address != 0 && !heap.free(address) {
        let device = heap.queue().device();
        frontend::line(format_args!(
            "warning: a kernel on {device} freed {address:#x}, which is not a block of malloc's"
        ));
    }
}
