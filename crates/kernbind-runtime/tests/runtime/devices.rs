//! Finding devices.

use std::fs;

use kernbind_runtime::{Device, DeviceKind, ErrorKind};

use crate::fixture::*;

#[test]
fn every_listed_device_can_be_selected_by_its_id() {
    let all = Device::all();
    for device in &all {
        assert_eq!(Device::select(device.id()).unwrap(), *device);
    }
    let has_gpu = real_devices()
        .iter()
        .any(|device| device.info().kind == DeviceKind::Gpu);
    assert_eq!(
        Device::select("auto").unwrap().info().kind == DeviceKind::Gpu,
        has_gpu
    );
    assert_eq!(Device::select("gpu").is_ok(), has_gpu);
    for name in ["opencl:99", "cuda:99", "cuda:x", "gup", ""] {
        refused(
            Device::select(name),
            ErrorKind::NoDevice,
            &[name, all[0].id(), &all[0].info().name],
        );
    }
    refused(
        Device::select("no/such.toml"),
        ErrorKind::Board,
        &["no/such.toml"],
    );
}

#[test]
fn the_cpu_is_found_without_touching_cuda() {
    if in_own_process(&[]).is_none() {
        let cpu = Device::select("cpu").unwrap();
        cpu.queue().unwrap().finish().unwrap();
        assert_eq!(cpu.info().kind, DeviceKind::Cpu);
        assert!(!has_loaded("libcuda") && !has_loaded("libnvidia"));
    }
}

#[test]
fn broken_vendors_are_skipped() {
    let folder = tempfile::tempdir().unwrap();
    for entry in fs::read_dir("/etc/OpenCL/vendors")
        .into_iter()
        .flatten()
        .flatten()
    {
        fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
    }
    for (name, library) in [
        ("a", "libpocl-missing.so"),
        ("b", "libm.so.6"),
        ("c", ""),
        ("d", "libkernbind_icd.so"),
    ] {
        fs::write(folder.path().join(format!("{name}.icd")), library).unwrap();
    }
    if in_own_process(&[("OCL_ICD_VENDORS", folder.path().as_os_str())]).is_none() {
        assert!(Device::select("opencl:0").is_ok());
        refused(Device::select("opencl:99"), ErrorKind::NoDevice, &[]);
    }
}

#[test]
fn with_no_vendor_the_error_says_what_to_install() {
    let folder = tempfile::tempdir().unwrap();
    if in_own_process(&[
        ("OCL_ICD_VENDORS", folder.path().as_os_str()),
        ("OCL_ICD_FILENAMES", "".as_ref()),
    ])
    .is_none()
    {
        refused(
            Device::select("cpu"),
            ErrorKind::NoDevice,
            &["pocl-opencl-icd"],
        );
    }
}
