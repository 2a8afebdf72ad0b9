//! Images, their variables, and launches.

use crate::support::{NOBODY, Recorder, kind, lease, leases, read_device, stall, with_device};
use liboffload::{
    Buffer, DeviceKind, Error, EventMask, Geometry, Image, Import, Kernel, Label, Lease, MemoryKind, Queue,
};
use std::process::Command;

fn compile(compiler: &mut Command, code: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (source, library) = (folder.path().join("image.c"), folder.path().join("image.so"));
    std::fs::write(&source, code).unwrap();
    assert!(compiler.arg("-o").args([&library, &source]).status().unwrap().success());
    std::fs::read(library).unwrap()
}

fn for_host(code: &str) -> Vec<u8> {
    compile(Command::new("cc").args(["-shared", "-fPIC"]), code)
}

pub(crate) fn built_for_host() -> Vec<u8> {
    for_host(include_str!("kernels.c"))
}

pub(crate) fn image() -> Vec<u8> {
    match kind() {
        DeviceKind::Cuda => include_bytes!("kernels.ptx").into(),
        DeviceKind::Hip => {
            let model = format!("-mcpu={}", with_device(|device| device.info().architecture.clone()));
            let flags =
                ["--target=amdgcn-amd-amdhsa", &model, "-nogpulib", "-nostdlib", "-O1", "-mcode-object-version=5"];
            compile(Command::new("clang-22").args(flags), include_str!("kernels.c"))
        }
        _ => built_for_host(),
    }
}

pub(crate) fn load(lease: &Lease, bytes: &[u8]) -> liboffload::Result<Image> {
    // SAFETY: the images here have no constructors.
    unsafe { lease.load_image(bytes, &[], NOBODY) }
}

pub(crate) fn launch(queue: &Queue, kernel: &Kernel, arguments: &[usize]) -> liboffload::Result<()> {
    // SAFETY: the tests pass what the kernels take.
    unsafe { queue.launch(kernel, Geometry::default(), arguments, NOBODY) }
}

fn total(queue: &Queue, image: &Image) -> i64 {
    let variable = image.global("total").unwrap();
    // SAFETY: the image is loaded.
    i64::from_ne_bytes(unsafe { read_device(queue, variable.address, variable.bytes) }.try_into().unwrap())
}

#[test]
fn each_load_of_an_image_has_its_own_variables() {
    let ([lease, other_device], bytes) = (leases(), image());
    let queue = lease.create_queue().unwrap();
    let images = [(); 2].map(|()| load(&lease, &bytes).unwrap());
    let kernel = images[1].kernel("add").unwrap();
    launch(&queue, &kernel, &[1, 2, 3, 4, 5, 6, 7]).unwrap();
    assert!(matches!(launch(&other_device.borrow_queue().unwrap(), &kernel, &[0; 7]), Err(Error::WrongDevice { .. })));
    assert_eq!(images.each_ref().map(|image| total(&queue, image)), [5, 62]);
    assert!(matches!(images[0].kernel("printf"), Err(Error::MissingSymbol { .. })));
    assert!(matches!(images[0].global("errno"), Err(Error::MissingSymbol { .. })));
}

#[test]
fn queued_launches_outlive_their_image() {
    let lease = lease();
    let queue = lease.create_queue().unwrap();
    let cell = Buffer::zeroed(&queue, 8, NOBODY).unwrap();
    for is_stalled in [false, true] {
        let (image, recorder) = (load(&lease, &image()).unwrap(), Recorder::new());
        let _gate = is_stalled.then(|| stall(&queue));
        launch(&queue, &image.kernel("increment").unwrap(), &[cell.address().0]).unwrap();
        image.unload(recorder.listener(EventMask::all(), 0));
        assert_eq!(recorder.take_ended(), ["UnloadImage"]);
    }
    let mut bytes = [0; 8];
    cell.read(0, &mut bytes, NOBODY).unwrap();
    assert_eq!(i64::from_ne_bytes(bytes), 2);
}

#[test]
fn each_image_is_unloaded_after_its_own_last_queued_launch() {
    if kind() != DeviceKind::Cpu {
        return;
    }
    let bytes = for_host(
        "static long *log, name;
         void note(long *to, long own, long digit) { log = to, name = own, *log = *log * 10 + digit; }
         __attribute__((destructor)) static void end(void) { *log = *log * 10 + name; }",
    );
    let (lease, mut log) = (lease(), 0i64);
    let (queue, address) = (lease.create_queue().unwrap(), (&raw mut log).expose_provenance());
    let kernels = [(); 2].map(|()| load(&lease, &bytes).unwrap().kernel("note").unwrap());
    let gate = stall(&queue);
    for (digit, image) in (1..).zip([0, 0, 1, 0, 0, 1, 1]) {
        launch(&queue, &kernels[image], &[address, 8 + image, digit]).unwrap();
    }
    drop((kernels, gate));
    queue.synchronize(NOBODY).unwrap();
    assert_eq!(log, 123_458_679);
}

#[test]
fn host_and_kernels_both_reach_pinned_and_shared_memory() {
    let lease = lease();
    let (queue, image) = (lease.borrow_queue().unwrap(), load(&lease, &image()).unwrap());
    for kind in [MemoryKind::Host, MemoryKind::Shared] {
        let block = queue.allocate(8, kind, Label::NONE, NOBODY).unwrap();
        let cell = std::ptr::with_exposed_provenance_mut::<i64>(block.0);
        // SAFETY: the host can reach these kinds, and leaves the cell alone while the kernel may run.
        unsafe {
            cell.write(41);
            launch(&queue, &image.kernel("increment").unwrap(), &[block.0]).unwrap();
            queue.synchronize(NOBODY).unwrap();
            assert_eq!(cell.read(), 42);
            queue.release(block, NOBODY).unwrap();
        }
    }
}

#[test]
fn a_foreign_or_damaged_image_is_refused() {
    let (lease, mut bytes) = (lease(), image());
    with_device(|device| assert_eq!(device.choose_image(&[b"BC\xc0\xde", &bytes, b""]).unwrap(), bytes));
    // Text has no headers to check, so a cubin's first bytes stand in for it.
    let cut = if kind() == DeviceKind::Cuda { b"\x7fELF\x02\x01\x01\x41\x08" } else { &bytes[..bytes.len() / 2] };
    assert!(matches!(load(&lease, cut), Err(Error::DamagedImage { .. })));

    bytes = b"\x7fELF\x02\x01".into();
    bytes.resize(64, 0);
    bytes[18] = 183;
    with_device(|device| {
        let (id, needs) = (device.id(), &device.info().architecture);
        let expected = format!("device {id} cannot run an image for aarch64; it needs an image for {needs}");
        assert_eq!(device.check_image(&bytes).unwrap_err().to_string(), expected);
    });
}

#[test]
fn only_a_cpu_device_runs_host_code() {
    extern "C" fn bonus() -> i64 {
        1000
    }
    let lease = lease();
    let queue = lease.create_queue().unwrap();
    let outcome = queue.launch_host("nothing", Geometry::default(), || {}, NOBODY);
    if kind() != DeviceKind::Cpu {
        return assert!(matches!(outcome, Err(Error::Unsupported { .. })));
    }
    let bytes = for_host("long total; long bonus(void); void add(void) { total += bonus(); }");
    assert!(load(&lease, &bytes).err().unwrap().to_string().contains("undefined symbol: bonus"));
    let imports = [Import { name: "bonus", function: bonus as *const () as usize }];
    // SAFETY: the image has no constructors, and the import has the type that it declares.
    let image = unsafe { lease.load_image(&bytes, &imports, NOBODY) }.unwrap();
    launch(&queue, &image.kernel("add").unwrap(), &[]).unwrap();
    assert_eq!(total(&queue, &image), 1000);
}
