//! `printf` and its relatives. The client does not parse the format, so the server tells it how many bytes of arguments
//! to send, and then asks for each string.

use crate::error::Result;
use crate::format::Format;
use crate::opcode::{Destination, Packing};
use crate::port::{Port, c_string, packet_of};
use crate::stdio;
use std::ffi::CString;

pub(crate) async fn serve(port: &mut Port, destination: Destination, packing: Packing) -> Result {
    let streams = stdio::streams(port, destination).await;
    let texts = Vec::from_iter(port.receive_bytes().await.iter().map(|bytes| c_string(bytes)));
    let formats = texts.iter().map(|text| Format::parse(text.as_bytes())).collect::<Result<Vec<_>>>()?;
    let sizes = Vec::from_iter(formats.iter().map(|format| packet_of([format.argument_bytes(packing) as u64])));
    port.send(&sizes).await;
    let lists = port.receive_bytes().await;
    let arguments = Vec::from_iter(formats.iter().zip(lists).map(|(format, list)| format.arguments(&list, packing)));
    let addresses = Vec::from_iter(formats.iter().zip(&arguments).map(|(format, all)| format.string_addresses(all)));
    let strings = fetch_strings(port, &addresses).await;
    // The second word of each reply is zero, which ends the requests for strings.
    port.reply(0..formats.len(), |lane| {
        let Some(output) = formats[lane].print(&arguments[lane], &strings[lane]) else { return Ok(-1) };
        Ok(if streams[lane].write(&output)? == output.len() { output.len() as i64 } else { -1 })
    })
    .await
}

/// A lane that has no more is asked for the null pointer.
async fn fetch_strings(port: &mut Port, addresses: &[Vec<u64>]) -> Vec<Vec<CString>> {
    let mut strings = vec![Vec::new(); addresses.len()];
    for round in 0..addresses.iter().map(Vec::len).max().unwrap_or(0) {
        let requests = Vec::from_iter(addresses.iter().map(|own| packet_of([0, own.get(round).copied().unwrap_or(0)])));
        port.send(&requests).await;
        for (own, bytes) in strings.iter_mut().zip(port.receive_bytes().await) {
            own.push(c_string(&bytes));
        }
    }
    strings
}
