//! NRRD volumes: a text header, a blank line, and raw, gzipped or text values.

mod header;
mod read;
mod write;

use kernbind_types::Scalar;
pub use read::open;
pub use write::{is_flat, write, write_header};

use crate::Transform;
use header::Header;

/// Each type's names, the one that is written first.
const TYPES: [(Scalar, &str); 10] = [
    (Scalar::F32, "float"),
    (Scalar::F64, "double"),
    (Scalar::I8, "int8,signed char"),
    (Scalar::U8, "uint8,uchar,unsigned char"),
    (Scalar::I16, "int16,short,signed short"),
    (Scalar::U16, "uint16,ushort,unsigned short"),
    (Scalar::I32, "int32,int,signed int"),
    (Scalar::U32, "uint32,uint,unsigned int"),
    (Scalar::I64, "int64,longlong,long long,signed long long"),
    (Scalar::U64, "uint64,ulonglong,unsigned long long"),
];

pub fn types() -> [Scalar; 10] {
    TYPES.map(|(scalar, _)| scalar)
}

/// The header's lines, and how they were understood.
#[derive(Clone, Debug)]
pub struct Tags {
    header: Header,
    transform: Option<Transform>,
    channels_last: bool,
}
