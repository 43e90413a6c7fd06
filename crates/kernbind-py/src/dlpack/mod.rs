//! DLPack, by which Python's array libraries share memory. Its C types and capsules are `dlpark`'s.

mod export;
mod import;

use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice};
use kernbind::internal::Scalar;

pub use self::export::capsule;
pub use self::import::{note_exit, release_returned, with_inputs};

/// The CUDA device of this ordinal, or else the CPU.
pub fn device(cuda: Option<i32>) -> DLDevice {
    cuda.map_or(DLDevice::CPU, DLDevice::cuda)
}

fn data_type(scalar: Scalar) -> DLDataType {
    let code = match scalar {
        _ if scalar.is_float() => DLDataTypeCode::FLOAT,
        _ if scalar.is_unsigned() => DLDataTypeCode::UINT,
        _ => DLDataTypeCode::INT,
    };
    DLDataType::scalar(code, 8 * scalar.size() as u8)
}
