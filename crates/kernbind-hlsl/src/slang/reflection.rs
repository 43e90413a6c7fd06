//! Asks Slang what a shader declares, and how it laid that out.

use kernbind_types::{
    Access, Constant, Dimension, Element, Number, Resource, ResourceKind, Sampler, Scalar,
};

use super::library::{Api, Handle};
use super::{Request, copy_text, take_blob};
use crate::messages::in_hlsl_words;

// Slang's kinds of type.
const STRUCT: u32 = 1;
const ARRAY: u32 = 2;
const MATRIX: u32 = 3;
const VECTOR: u32 = 4;
const SCALAR: u32 = 5;
const CONSTANT_BUFFER: u32 = 6;
const RESOURCE: u32 = 7;
const SAMPLER: u32 = 8;

// Its units of layout.
const BYTES: u32 = 8;
const BINDINGS: u32 = 9;

// Its shapes of resource.
const TEXTURES: [(u32, Dimension); 4] = [
    (0x01, Dimension::Line),
    (0x02, Dimension::Plane),
    (0x03, Dimension::Volume),
    (0x04, Dimension::Cube),
];
const LAYERED: u32 = 0x40;
const STRUCTURED: u32 = 0x06;
const BYTE_ADDRESS: u32 = 0x07;

// Its ways of accessing one.
const READ: u32 = 1;
const APPEND: u32 = 4;
const CONSUME: u32 = 5;

/// Direct3D's limit for a `cbuffer`, and far above its limit for an element.
const LARGEST_LAYOUT: usize = 65536;

/// A global that takes bindings.
pub(crate) struct Declared {
    pub name: String,
    /// Its descriptor set, and its first binding there.
    pub binding: (u32, u32),
    /// How many bindings it takes.
    pub count: u32,
    /// What it is and whether it is writable, or else the name of a type that we do not support.
    pub kind: Result<(ResourceKind, bool), String>,
}

impl Declared {
    /// The resource, if it can be bound.
    pub fn resource(&self) -> Option<Resource> {
        let (kind, writable) = self.kind.clone().ok()?;
        Some(Resource {
            name: self.name.clone(),
            register: None,
            kind,
            writable,
            used: false,
            access: Access::default(),
        })
    }
}

/// What a compiled shader declares.
pub(crate) struct Reflection {
    pub group: [usize; 3],
    pub globals: Vec<Declared>,
    /// A parameter of the entry point that is no system value.
    pub uniform_parameter: Option<String>,
}

/// One of a request's reflection objects. Slang answers with zero about a null one.
#[derive(Clone, Copy)]
struct Object<'a>(&'a Api, Handle);

/// Calls one of Slang's queries on an [`Object`].
macro_rules! ask {
    ($object:expr, $function:ident $(, $argument:expr)*) => {{
        let Object(api, handle) = $object;
        // SAFETY: the object is of the sort that the function takes, and its request is alive.
        unsafe { (api.$function)(handle $(, $argument)*) }
    }};
}

/// Calls a query whose answer is another [`Object`].
macro_rules! follow {
    ($object:expr, $($query:tt)+) => {
        Object($object.0, ask!($object, $($query)+))
    };
}

impl Request<'_> {
    /// What the shader declares. It must have compiled, with an entry point.
    pub fn reflect(&self) -> Reflection {
        let program = follow!(Object(self.api, self.handle), spGetReflection);
        let entry = follow!(program, spReflection_getEntryPointByIndex, 0);
        let mut group = [1; 3];
        ask!(
            entry,
            spReflectionEntryPoint_getComputeThreadGroupSize,
            3,
            group.as_mut_ptr()
        );
        let uniform_parameter = (0..ask!(entry, spReflectionEntryPoint_getParameterCount))
            .map(|index| follow!(entry, spReflectionEntryPoint_getParameterByIndex, index))
            .find(|parameter| {
                parameter.layout().size(BYTES) + parameter.layout().size(BINDINGS) > 0
            })
            .map(Object::name);

        let (mut globals, mut loose) = (Vec::new(), Vec::new());
        for index in 0..ask!(program, spReflection_GetParameterCount) {
            let variable = follow!(program, spReflection_GetParameterByIndex, index);
            if variable.layout().size(BINDINGS) > 0 {
                declare(variable, &mut globals);
            } else if variable.layout().size(BYTES) > 0 {
                loose.push(variable);
            }
        }
        if !loose.is_empty() {
            let binding = ask!(program, spReflection_getGlobalConstantBufferBinding) as u32;
            let kind = constants(loose.into_iter()).map(|kind| (kind, false));
            globals.push(Declared {
                name: "$Globals".to_owned(),
                binding: (0, binding),
                count: 1,
                kind,
            });
        }
        Reflection {
            group,
            globals,
            uniform_parameter,
        }
    }
}

fn declare(variable: Object, globals: &mut Vec<Declared>) {
    let (name, layout) = (variable.name(), variable.layout());
    let set = ask!(variable, spReflectionVariableLayout_GetSpace, BINDINGS) as u32;
    let (first, count) = (
        variable.offset(BINDINGS) as u32,
        layout.size(BINDINGS) as u32,
    );
    let access = ask!(layout.plain(), spReflectionType_GetResourceAccess);
    let kind = match layout.kind() {
        SAMPLER if layout.type_name() == "SamplerState" => {
            Ok((ResourceKind::Sampler(Sampler::default()), false))
        }
        CONSTANT_BUFFER if count == 1 => {
            constants(layout.element().fields()).map(|kind| (kind, false))
        }
        RESOURCE => resource(layout)
            .map(|kind| (kind, access != READ))
            .ok_or_else(|| layout.type_name()),
        _ => Err(layout.type_name()),
    };
    let has_counter = kind.is_ok() && [APPEND, CONSUME].contains(&access);
    let count = if has_counter { 1 } else { count };
    globals.push(Declared {
        name: name.clone(),
        binding: (set, first),
        count,
        kind,
    });
    if has_counter {
        let element = Element {
            type_name: "uint".to_owned(),
            stride: 4,
            numbers: vec![(0, Scalar::U32)],
        };
        let kind = Ok((ResourceKind::Structured(element), true));
        globals.push(Declared {
            name: format!("{name}.counter"),
            binding: (set, first + 1),
            count,
            kind,
        });
    }
}

fn resource(layout: Object) -> Option<ResourceKind> {
    match ask!(layout.plain(), spReflectionType_GetResourceShape) {
        BYTE_ADDRESS => Some(ResourceKind::Raw),
        STRUCTURED => {
            let element = layout.element();
            let stride = ask!(element, spReflectionTypeLayout_GetStride, BYTES);
            let mut numbers = Vec::new();
            if stride <= LARGEST_LAYOUT {
                element.list_numbers(0, &mut numbers);
                numbers.sort_by_key(|&(offset, _)| offset);
            }
            Some(ResourceKind::Structured(Element {
                type_name: element.type_name(),
                stride,
                numbers,
            }))
        }
        shape => {
            let (_, dimension) = TEXTURES.into_iter().find(|own| own.0 == shape & !LAYERED)?;
            let pixel = follow!(layout.plain(), spReflectionType_GetResourceResultType);
            let channels = match ask!(pixel, spReflectionType_GetKind) {
                VECTOR => ask!(pixel, spReflectionType_GetElementCount),
                _ => 1,
            };
            Some(ResourceKind::Texture {
                dimension,
                array: shape & LAYERED != 0,
                pixel: Some((pixel.scalar()?, channels)),
            })
        }
    }
}

fn constants<'a>(variables: impl Iterator<Item = Object<'a>>) -> Result<ResourceKind, String> {
    let (mut size, mut members) = (0, Vec::new());
    for variable in variables {
        size = size.max(
            variable
                .offset(BYTES)
                .saturating_add(variable.layout().size(BYTES)),
        );
        if size > LARGEST_LAYOUT {
            return Err(format!("cbuffer of more than {LARGEST_LAYOUT} bytes"));
        }
        variable.list_members("", 0, &mut members);
    }
    Ok(ResourceKind::Constants {
        size: size.next_multiple_of(16),
        members,
    })
}

/// Questions about a variable.
impl Object<'_> {
    fn name(self) -> String {
        let name = ask!(
            follow!(self, spReflectionVariableLayout_GetVariable),
            spReflectionVariable_GetName
        );
        // SAFETY: the request owns the text.
        unsafe { copy_text(name) }
    }

    fn layout(self) -> Self {
        follow!(self, spReflectionVariableLayout_GetTypeLayout)
    }

    fn offset(self, unit: u32) -> usize {
        ask!(self, spReflectionVariableLayout_GetOffset, unit)
    }

    fn list_members(self, prefix: &str, base: usize, members: &mut Vec<Constant>) {
        let (name, layout, offset) = (
            prefix.to_owned() + &self.name(),
            self.layout(),
            base + self.offset(BYTES),
        );
        if layout.kind() == STRUCT {
            return layout
                .fields()
                .for_each(|field| field.list_members(&format!("{name}."), offset, members));
        }
        let mut numbers = Vec::new();
        layout.list_numbers(offset, &mut numbers);
        members.push(Constant {
            name,
            type_name: layout.type_name(),
            numbers,
            default: None,
            used: false,
        });
    }
}

/// Questions about the layout of a type.
impl Object<'_> {
    fn kind(self) -> u32 {
        ask!(self, spReflectionTypeLayout_getKind)
    }

    fn size(self, unit: u32) -> usize {
        ask!(self, spReflectionTypeLayout_GetSize, unit)
    }

    fn element(self) -> Self {
        follow!(self, spReflectionTypeLayout_GetElementTypeLayout)
    }

    fn fields(self) -> impl Iterator<Item = Self> {
        (0..ask!(self, spReflectionTypeLayout_GetFieldCount))
            .map(move |index| follow!(self, spReflectionTypeLayout_GetFieldByIndex, index))
    }

    /// The type without its layout.
    fn plain(self) -> Self {
        follow!(self, spReflectionTypeLayout_GetType)
    }

    fn type_name(self) -> String {
        let Self(api, plain) = self.plain();
        // SAFETY: the type is alive, and the function provides a blob.
        let name = unsafe { take_blob(|blob| (api.spReflectionType_GetFullName)(plain, blob)) };
        in_hlsl_words(&String::from_utf8_lossy(&name))
    }

    /// Lists the numbers of a value at `offset`, with a matrix's row by row.
    fn list_numbers(self, offset: usize, numbers: &mut Vec<Number>) {
        const ROW_MAJOR: u32 = 1;
        let plain = self.plain();
        match (self.kind(), plain.scalar()) {
            (STRUCT, _) => {
                self.fields().for_each(|field| {
                    field
                        .layout()
                        .list_numbers(offset + field.offset(BYTES), numbers)
                });
            }
            (ARRAY, _) => {
                let stride = ask!(self, spReflectionTypeLayout_GetElementStride, BYTES);
                for index in 0..ask!(plain, spReflectionType_GetElementCount) {
                    self.element()
                        .list_numbers(offset + index * stride, numbers);
                }
            }
            (kind @ (MATRIX | VECTOR | SCALAR), Some(scalar)) => {
                let rows = ask!(plain, spReflectionType_GetRowCount) as usize;
                let columns = ask!(plain, spReflectionType_GetColumnCount) as usize;
                let by_rows = kind != MATRIX
                    || ask!(self, spReflectionTypeLayout_GetMatrixLayoutMode) == ROW_MAJOR;
                let (lines, length) = if by_rows {
                    (rows, columns)
                } else {
                    (columns, rows)
                };
                // In a cbuffer each line but the last is padded to 16 bytes.
                let pitch =
                    self.size(BYTES).saturating_sub(length * scalar.size()) / (lines.max(2) - 1);
                for (row, column) in
                    (0..rows * columns).map(|index| (index / columns, index % columns))
                {
                    let (line, place) = if by_rows {
                        (row, column)
                    } else {
                        (column, row)
                    };
                    numbers.push((offset + line * pitch + place * scalar.size(), scalar));
                }
            }
            _ => {}
        }
    }

    /// The number type of a plain type. A `bool` takes 32 bits.
    fn scalar(self) -> Option<Scalar> {
        use Scalar::{F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
        let from_bool_on = [U32, I32, U32, I64, U64, F16, F32, F64, I8, U8, I16, U16];
        from_bool_on
            .get((ask!(self, spReflectionType_GetScalarType) as usize).checked_sub(2)?)
            .copied()
    }
}
