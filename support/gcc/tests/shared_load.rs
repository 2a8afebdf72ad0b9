//! Several users of one GPU share one load of the registered PTX. Each test runs again in a child, on the CUDA double.

use drivers::Release;
use gcc_abi::ptx::DeviceCode;
use liboffload::mapping::{Batch, Item};
use liboffload::{
    Completion, Device, DeviceKind, EventMask, HostRange, Label, Lease, Listen, Listener, ListenerRef, MemoryKind,
    Operation, OperationInfo, Place, Platform, Token,
};
use std::ffi::{c_int, c_uint};
use std::sync::Mutex;

const PTX: &str =
    ".version 6.0\n.target sm_50\n.address_size 64\n.visible .global .align 4 .u32 counter[1] = { 7 };\n\0";

/// The host's copy of the declared variable.
static COUNTER: u32 = 7;

unsafe extern "C" {
    fn GOMP_offload_register_ver(version: c_uint, host: *const usize, kind: c_int, ptx: *const usize);
}

fn address<T: ?Sized>(value: &T) -> usize {
    std::ptr::from_ref(value).expose_provenance()
}

fn counter() -> HostRange {
    HostRange::new(address(&COUNTER), size_of::<u32>()).unwrap()
}

/// Does what the constructor of a program from gcc 12 does.
fn register() {
    // The registry keeps the object loaded that has the table, so that must lie in the executable.
    static PTX_TABLE: Mutex<[usize; 6]> = Mutex::new([0; 6]);
    let leak = |words: &[usize]| address(words.to_vec().leak());
    let variables = leak(&[counter().start(), counter().len()]);
    let host = [variables, variables, variables, variables + 2 * size_of::<usize>()];
    let mut table = PTX_TABLE.lock().unwrap();
    *table = [leak(&[address(PTX), PTX.len()]), 1, leak(&[address(c"counter")]), 1, 0, 0];
    // SAFETY: the tables are laid out as gcc's, and what they point at is never freed.
    unsafe { GOMP_offload_register_ver(0x10001, host.as_ptr(), 5, table.as_ptr()) };
}

/// Runs `test` if this is the child. Otherwise starts the child, and returns its standard error.
fn on_double(test: fn(&'static Device)) -> Option<String> {
    const IS_CHILD: &str = "GCC_ABI_TEST_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        register();
        test(&Platform::of(DeviceKind::Cuda).unwrap().devices()[0]);
        return None;
    }
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env(IS_CHILD, "1")
        .env("LD_LIBRARY_PATH", Release::Cuda13.folder())
        .output()
        .unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && stdout.contains("1 passed"), "{stdout}{stderr}");
    Some(stderr.into_owned())
}

#[derive(Default)]
struct Log(Mutex<Vec<&'static str>>);

impl Log {
    fn listener(&self) -> ListenerRef<'_> {
        ListenerRef::borrowing(self, EventMask::all())
    }

    fn take(&self) -> Vec<&'static str> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl Listen for Log {
    fn begin(&self, info: &OperationInfo<'_>, _: &mut Token) -> Option<Completion> {
        self.0.lock().unwrap().push(match info.operation {
            Operation::LoadImage { .. } => "load",
            Operation::UnloadImage { .. } => "unload",
            _ => "other",
        });
        None
    }
}

fn open(device: &'static Device, log: &Log) -> DeviceCode {
    let code = DeviceCode::open(device, log.listener()).unwrap();
    code.load_new(log.listener()).unwrap();
    assert!(code.is_up_to_date());
    code
}

/// The device's copy, if it has one.
fn read(lease: &Lease) -> Option<u32> {
    let from = Place::Device(lease.device(), lease.data().find(counter())?.address);
    let (mut value, queue) = (0_u32, lease.borrow_queue().unwrap());
    // SAFETY: both ends have four bytes, and the copy is waited for.
    unsafe { queue.copy(Place::Host((&raw mut value).expose_provenance()), from, 4, Label::NONE, Listener::NONE) }
        .unwrap();
    queue.synchronize(Listener::NONE).unwrap();
    Some(value)
}

fn write(lease: &Lease, value: u32) {
    let (to, queue) = (lease.data().find(counter()).unwrap().address, lease.borrow_queue().unwrap());
    // SAFETY: the variable has four bytes.
    unsafe { queue.write(to, &value.to_ne_bytes(), Label::NONE, Listener::NONE) }.unwrap();
    queue.synchronize(Listener::NONE).unwrap();
}

#[test]
fn two_users_share_one_load_until_the_last_has_gone() {
    let stderr = on_double(|device| {
        let (observer, first_log, second_log) = (device.lease().unwrap(), Log::default(), Log::default());
        let first = open(device, &first_log);
        write(&observer, 8);
        let second = open(device, &second_log);
        assert_eq!((first_log.take(), second_log.take()), (vec!["load"], vec![]));
        assert!(second.symbols().is_in_variable(counter().start()));

        first.close(first_log.listener());
        assert_eq!((read(&observer), first_log.take()), (Some(8), vec![]));
        second.close(second_log.listener());
        assert_eq!((read(&observer), second_log.take()), (None, vec!["unload"]));

        let third = open(device, &first_log);
        assert_eq!((read(&observer), first_log.take()), (Some(7), vec!["load"]));
        drop((third, observer));
        assert!(!device.is_started());
    });
    assert_eq!(stderr.unwrap_or_default(), "");
}

#[test]
fn the_code_outlasts_its_users_while_another_lease_maps_a_variable() {
    on_double(|device| {
        let (other, log, mut batch) = (device.lease().unwrap(), Log::default(), Batch::new());
        let code = open(device, &log);
        write(&other, 8);
        batch.push(Item::new(counter()));
        // SAFETY: the item copies nothing.
        unsafe { other.data().enter(&mut batch, &other.borrow_queue().unwrap(), Listener::NONE) }.unwrap();
        code.close(log.listener());
        open(device, &log).close(log.listener());
        assert_eq!((read(&other), log.take()), (Some(8), vec!["load"]));

        // SAFETY: as above.
        unsafe { other.data().exit(&mut batch, &other.borrow_queue().unwrap(), Listener::NONE) }.unwrap();
        let _code = open(device, &log);
        assert_eq!((read(&other), log.take()), (Some(7), vec!["unload", "load"]));
    });
}

#[test]
fn a_variable_that_was_mapped_before_the_load_is_reported() {
    let stderr = on_double(|device| {
        let lease = device.lease().unwrap();
        let queue = lease.borrow_queue().unwrap();
        let memory = queue.allocate(4, MemoryKind::Device, Label::NONE, Listener::NONE).unwrap();
        let lender = liboffload::mapping::Lender::Program;
        // SAFETY: the memory is never released.
        unsafe { lease.data().associate(counter(), memory, lender, Label::NONE, Listener::NONE) }.unwrap();
        drop(open(device, &Log::default()));
        assert_eq!(lease.data().find(counter()).unwrap().address, memory);
    });
    if let Some(stderr) = stderr {
        assert!(stderr.contains("the declared 'counter' was mapped before its GPU code was loaded"), "{stderr}");
    }
}
