//! Streams and files. They are those of the host's C library, so a kernel's output shares its buffers with the program's.
//!
//! The client vouches for each stream that it names, as any caller of these functions does.

use crate::error::{Error, Result};
use crate::opcode::Destination;
use crate::port::{Port, bytes_of, c_string};
use crate::ports::Packet;
use libc::FILE;
use std::ffi::{CStr, c_char, c_int};

unsafe extern "C" {
    static mut stdin: *mut FILE;
    static mut stdout: *mut FILE;
    static mut stderr: *mut FILE;
}

/// As the client names it: a host's `FILE *`, unless its low bits are 1, 2 or 3, for the standard streams.
#[derive(Clone, Copy)]
pub(crate) struct Stream(u64);

impl Stream {
    fn file_or_null(self) -> *mut FILE {
        // SAFETY: the C library defines the variables.
        unsafe {
            match self.0 & 3 {
                1 => stdin,
                2 => stdout,
                3 => stderr,
                _ => std::ptr::with_exposed_provenance_mut(self.0 as usize),
            }
        }
    }

    fn file(self) -> Result<*mut FILE> {
        Some(self.file_or_null()).filter(|file| !file.is_null()).ok_or(Error::Null("stream"))
    }

    /// Gives how many bytes were written. No other thread's output comes between them.
    pub(crate) fn write(self, bytes: &[u8]) -> Result<usize> {
        // SAFETY: the client vouches for the stream.
        Ok(unsafe { libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), self.file()?) })
    }
}

/// Each lane's stream.
pub(crate) async fn streams(port: &mut Port, destination: Destination) -> Vec<Stream> {
    match destination {
        Destination::Stdout => vec![Stream(2); port.lane_count()],
        Destination::Stderr => vec![Stream(3); port.lane_count()],
        Destination::Stream => port.receive().await.iter().map(|packet| Stream(packet[0])).collect(),
    }
}

pub(crate) async fn write(port: &mut Port, destination: Destination, ending: &[u8]) -> Result {
    let (streams, runs) = (streams(port, destination).await, port.receive_bytes().await);
    port.reply(streams.into_iter().zip(runs), |(stream, mut run)| {
        run.extend(ending);
        Ok(stream.write(&run)? as i64)
    })
    .await
}

pub(crate) async fn fread(port: &mut Port) -> Result {
    // SAFETY: `read` gives room for that many bytes, and the client vouches for the stream.
    let runs = read(port, |to, room, file| unsafe { libc::fread(to.cast(), 1, room, file) }).await?;
    port.reply(runs, |run| Ok(run.len() as i64)).await
}

/// A line is sent with its zero, and the end of the file as no bytes.
pub(crate) async fn fgets(port: &mut Port) -> Result {
    // SAFETY: as in `fread`.
    let get_line = |to, room: usize, file| unsafe {
        let line = libc::fgets(to, room.try_into().unwrap_or(c_int::MAX), file);
        if line.is_null() { 0 } else { CStr::from_ptr(line).count_bytes() + 1 }
    };
    read(port, get_line).await.map(drop)
}

/// `fill` says how many bytes it has stored.
async fn read(port: &mut Port, fill: fn(*mut c_char, usize, *mut FILE) -> usize) -> Result<Vec<Vec<u8>>> {
    let read_lane = |&[room, stream, ..]: &Packet| {
        let (mut run, room) = (Vec::<u8>::new(), room as usize);
        run.try_reserve_exact(room).map_err(|_| Error::ReadSize(room))?;
        let stored = fill(run.as_mut_ptr().cast(), room, Stream(stream).file()?);
        // SAFETY: that many bytes are initialised.
        unsafe { run.set_len(stored) };
        Ok(run)
    };
    let runs = port.receive().await.iter().map(read_lane).collect::<Result<Vec<_>>>()?;
    port.send_bytes(&runs).await;
    Ok(runs)
}

pub(crate) async fn fopen(port: &mut Port) -> Result {
    let (paths, modes) = (port.receive_bytes().await, port.receive().await);
    port.reply(paths.into_iter().zip(modes), |(path, mode)| {
        // SAFETY: both are C strings.
        let file = unsafe { libc::fopen(c_string(&path).as_ptr(), c_string(&bytes_of(&mode)).as_ptr()) };
        Ok(file.expose_provenance() as i64)
    })
    .await
}

pub(crate) async fn rename(port: &mut Port) -> Result {
    let (old, new) = (port.receive_bytes().await, port.receive_bytes().await);
    // SAFETY: both are C strings.
    let rename = |old: &[u8], new: &[u8]| unsafe { libc::rename(c_string(old).as_ptr(), c_string(new).as_ptr()) };
    port.reply(old.into_iter().zip(new), |(old, new)| Ok(rename(&old, &new).into())).await
}

/// For `remove` and `system`.
pub(crate) async fn on_string(port: &mut Port, function: unsafe extern "C" fn(*const c_char) -> c_int) -> Result {
    let strings = port.receive_bytes().await;
    // SAFETY: it is a C string.
    port.reply(strings, |string| Ok(unsafe { function(c_string(&string).as_ptr()) }.into())).await
}

/// For a function whose only argument is a stream.
pub(crate) async fn on_stream<T: Into<i64>>(port: &mut Port, function: unsafe extern "C" fn(*mut FILE) -> T) -> Result {
    // SAFETY: the client vouches for the stream.
    on_packet(port, |[stream, ..]| Ok(unsafe { function(Stream(stream).file()?) }.into())).await
}

pub(crate) async fn clearerr(port: &mut Port) -> Result {
    // SAFETY: the client vouches for the stream.
    on_packet(port, |[stream, ..]| Stream(stream).file().map(|file| unsafe { libc::clearerr(file) }).map(|()| 0)).await
}

pub(crate) async fn fflush(port: &mut Port) -> Result {
    // SAFETY: the client vouches for the stream, and null means all.
    on_packet(port, |[stream, ..]| Ok(unsafe { libc::fflush(Stream(stream).file_or_null()) }.into())).await
}

pub(crate) async fn fseek(port: &mut Port) -> Result {
    on_packet(port, |[stream, offset, whence, ..]| {
        // SAFETY: the client vouches for the stream.
        Ok(unsafe { libc::fseek(Stream(stream).file()?, offset.cast_signed(), whence as c_int) }.into())
    })
    .await
}

pub(crate) async fn ungetc(port: &mut Port) -> Result {
    // SAFETY: the client vouches for the stream.
    on_packet(port, |[byte, stream, ..]| Ok(unsafe { libc::ungetc(byte as c_int, Stream(stream).file()?) }.into()))
        .await
}

async fn on_packet(port: &mut Port, function: impl FnMut(Packet) -> Result<i64>) -> Result {
    let packets = port.receive().await;
    port.reply(packets, function).await
}
