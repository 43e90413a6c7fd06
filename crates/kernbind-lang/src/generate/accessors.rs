//! The functions behind `@name.method`, written for one binding's data.

use kernbind_types::Scalar;

use super::Generator;
use super::number::{arithmetic, literal, type_name};
use super::placement::{Linear, Place, Residence, Storage, Target, Write};
use super::template::Values;
use super::transfer::Side;
use super::{frame, images};
use crate::kernel::{Binding, Border, Kind, Notation, Tuple};

const IDENTITY: [f64; 16] = [
    1., 0., 0., 0., 0., 1., 0., 0., 0., 0., 1., 0., 0., 0., 0., 1.,
];

impl Border {
    /// The function that takes an index within so many elements.
    pub(super) fn function(self) -> &'static str {
        match self {
            Self::Constant | Self::Clamp => "kb_clamp_index",
            Self::Mirror => "kb_mirror_index",
            Self::Wrap => "kb_wrap_index",
        }
    }
}

impl Generator<'_> {
    /// All that binding `number` offers. The linker keeps what the kernel uses.
    pub(super) fn accessors(&self, number: usize) -> String {
        let binding = &self.kernel.bindings[number];
        let mut values = self.binding_values(number);
        let own = |unaligned| {
            if self.is_aligned(number) {
                include_str!("templates/own.cl")
            } else {
                unaligned
            }
        };
        let mut templates = vec![
            include_str!("templates/storage.cl"),
            include_str!("templates/elements.cl"),
        ];
        match binding.kind {
            Kind::Parm => templates = vec![include_str!("templates/parm.cl")],
            Kind::Ramp => templates[1] = include_str!("templates/ramp.cl"),
            Kind::Attribute(_) if binding.value_type.tuple == Tuple::List => {
                templates.push(include_str!("templates/list.cl"));
            }
            Kind::Attribute(_) => templates.extend([
                include_str!("templates/attribute.cl"),
                own(include_str!("templates/attribute_unaligned.cl")),
            ]),
            Kind::Volume => templates.extend([
                include_str!("templates/transform.cl"),
                include_str!("templates/volume.cl"),
                own(include_str!("templates/volume_unaligned.cl")),
            ]),
            Kind::Vdb => templates.extend(self.vdb_templates(number, &mut values)),
            Kind::Layer => templates.extend([
                include_str!("templates/layer.cl"),
                own(match self.data_usage(number).writes_own {
                    Some(_) => include_str!("templates/layer_coarse.cl"),
                    None => include_str!("templates/layer_unaligned.cl"),
                }),
            ]),
        }
        if matches!(self.place(number).storage, Storage::Rgb(_)) {
            templates.insert(0, include_str!("templates/rgb.cl"));
        }
        if self.kernel.notation == Notation::Images && binding.kind == Kind::Layer {
            let owner = &self.kernel.bindings[self.owner(number)].name;
            values.set(
                "IMAGE",
                images::describe(&self.place(number), owner, self.placement.sizes()),
            );
            templates.push(include_str!("templates/image.cl"));
        }
        templates
            .into_iter()
            .map(|template| values.fill(template) + "\n")
            .collect()
    }

    /// The data of binding `number`. One that has none is a single element of its `val`.
    pub(super) fn place(&self, number: usize) -> Place {
        self.placement.places[number]
            .clone()
            .unwrap_or_else(|| Place {
                identity: usize::MAX - number,
                size: [1; 3],
                storage: Storage::Default(self.kernel.bindings[number].value_type.tuple_size_or(1)),
                write: Write::InPlace,
                entries: None,
                window: None,
                transforms: [IDENTITY; 2],
            })
    }

    /// Whether the element being worked on is certainly in the data, at the same position.
    pub(super) fn is_aligned(&self, number: usize) -> bool {
        let binding = &self.kernel.bindings[number];
        match &self.placement.places[number] {
            _ if binding.kind == Kind::Vdb => self.covered_vdbs().any(|covered| covered == number),
            None => binding.kind.is_grid(),
            Some(place) => self
                .kernel
                .is_aligned(number, place.size, self.placement.domain),
        }
    }

    pub(super) fn binding_values(&self, number: usize) -> Values {
        let binding = &self.kernel.bindings[number];
        let place = self.place(number);
        let (present, whole) = (self.placement.places[number].is_some(), place.whole());
        let Target { check, cpu, .. } = self.placement.target;
        // A GPU's work-item goes down a column.
        let is_near = match !cpu && present && self.optimizes() && self.is_aligned(number) {
            true => "kb_is_within(y, kb->y, kb->halo.above, kb->halo.below)",
            false => "false",
        };
        let scalar = arithmetic(binding.value_type.scalar);
        let tuple_size = binding.value_type.tuple_size_or(place.storage.channels());
        let stored = place
            .storage
            .buffers()
            .first()
            .copied()
            .unwrap_or(binding.value_type.scalar);
        let owner = &self.kernel.bindings[self.owner(number)].name;
        let pointer = match place.storage {
            Storage::Default(_) => "0".to_owned(),
            _ => format!("kb->{owner}_read"),
        };
        let mut values = Values::default();
        values
            .set("AT", format!("at_{}", binding.name))
            .set("NAME", &binding.name)
            .set("OWNER", owner)
            .set("NUMBER", number)
            .set("TYPE", type_name(scalar, tuple_size))
            .set("SCALAR", scalar.opencl_name())
            .set("STORED", stored.opencl_name())
            .set("POINTER", pointer)
            .set(
                "SPACE",
                if binding.constant {
                    "constant"
                } else {
                    "global"
                },
            )
            .set("TUPLESIZE", tuple_size)
            .set("BOUND", u8::from(self.placement.bound[number]))
            .set(
                "LEN",
                self.placement
                    .sizes()
                    .product(if present { &whole } else { &[0] }),
            )
            .set("NEARY", is_near)
            .flag("WINDOW", place.storage.residence() == Residence::Window)
            .set("OWN", "kb->x, kb->y, kb->z")
            .set(
                "ELEMENT",
                if binding.kind.is_detail() {
                    "0"
                } else {
                    "at_elemnum(kb)"
                },
            )
            .set(
                "FINITE",
                if tuple_size == 1 {
                    "isfinite(value)"
                } else {
                    "all(isfinite(value))"
                },
            )
            .flag("BOUND", present)
            .flag("FILLED", present && !place.size.contains(&0))
            .flag("EMPTY", place.size.contains(&0))
            .flag("ALIGNED", self.is_aligned(number))
            .flag("FLOAT", scalar.is_float())
            .flag(
                "ENCODED",
                matches!(place.storage, Storage::Rgb(_))
                    && (scalar, tuple_size) == (Scalar::F32, 3)
                    && binding.border != Border::Constant,
            )
            .flag("WIDE", self.kernel.wide)
            .flag("CHECKRANGE", check && present)
            .flag("CHECKFINITE", check && present && scalar.is_float());
        self.describe_transfers(&mut values, binding, owner, &place);
        self.describe_grid(&mut values, binding, &place, present);
        self.describe_position(&mut values);
        self.describe_window(&mut values, number);
        values
    }

    fn describe_transfers(
        &self,
        values: &mut Values,
        binding: &Binding,
        owner: &str,
        place: &Place,
    ) {
        let fits_int = |storage: Storage| match storage {
            Storage::Linear(linear) => {
                linear.bytes(place.size) / linear.scalar.size() <= i32::MAX as usize
            }
            _ => true,
        };
        let side = |storage: Storage, written: bool| Side {
            binding,
            owner,
            storage,
            size: place.extent(),
            sizes: self.placement.sizes(),
            written,
            wide: !self.placement.is_general() && (self.placement.target.cpu || !fits_int(storage)),
        };
        let read = side(place.storage, false);
        let written = side(place.written_storage(), true);
        let fresh = matches!(place.write, Write::Fresh(_));
        let component = |side: &Side| {
            let scalar = arithmetic(binding.value_type.scalar);
            match side.storage {
                Storage::Default(channels) => {
                    let numbers = binding
                        .default_components(channels)
                        .into_iter()
                        .map(|n| literal(n, scalar));
                    let numbers = numbers.collect::<Vec<_>>().join(", ");
                    format!(
                        "({}[]){{{numbers}}}[kb_clamp_index(component, {channels})]",
                        scalar.opencl_name()
                    )
                }
                storage => side.channel(
                    &format!("(long)index * {} + component", storage.channels()),
                    0,
                    scalar,
                ),
            }
        };
        values
            .lines("LOAD", read.load())
            .lines("LOADWRITTEN", written.load())
            .lines("STORE", written.store())
            .lines("KEEP", read.keep(&written))
            .set("COMPONENT", component(&read))
            .set("WRITTENCOMPONENT", component(&written))
            .flag("FRESH", fresh)
            .flag("PARTIAL", fresh && written.is_partial())
            .flag("COPIED", place.write == Write::Copied)
            .flag("SEPARATE", place.write != Write::InPlace);
        if let Storage::Rgb(layout) = &place.storage {
            frame::describe_reading(values, layout, &format!("kb->{owner}_read"));
        }
    }

    /// The type of `fpreal`.
    pub(super) fn real(&self) -> Scalar {
        if self.kernel.wide {
            Scalar::F64
        } else {
            Scalar::F32
        }
    }

    pub(super) fn matrix(&self, numbers: [f64; 16]) -> String {
        numbers
            .map(|number| literal(number, self.real()))
            .join(", ")
    }

    fn describe_grid(&self, values: &mut Values, binding: &Binding, place: &Place, present: bool) {
        let [width, height, depth] = place.whole();
        let linear = match place.storage {
            Storage::Linear(linear) => linear,
            storage => Linear::dense(Scalar::F32, storage.channels(), place.size),
        };
        let real = self.real();
        let [to_world, to_voxel] = place.transforms.map(|matrix| self.matrix(matrix));
        let [voxel_x, voxel_y, voxel_z] = [0, 4, 8].map(|row| {
            literal(
                place.transforms[0][row..row + 3]
                    .iter()
                    .map(|n| n * n)
                    .sum::<f64>()
                    .sqrt(),
                real,
            )
        });
        let is_float = binding.value_type.scalar.is_float();
        // A float holds each whole number up to this.
        let is_clamped = binding.border == Border::Clamp
            && [width, height]
                .iter()
                .all(|side| (2..1 << 24).contains(side));
        let sizes = self.placement.sizes();
        let [stride_x, stride_y, stride_z, offset] = sizes.steps(linear, place.extent());
        let bytes = format!(
            "{} * {}L",
            sizes.elements(linear, place.extent()),
            linear.channels * linear.scalar.size()
        );
        values
            .set("ACROSS", self.placement.whole()[0].div_ceil(width.max(1)))
            .set("DOWN", self.placement.whole()[1].div_ceil(height.max(1)))
            .set("XRES", sizes.side(width))
            .set("YRES", sizes.side(height))
            .set("ZRES", sizes.side(depth))
            .set("XHELD", sizes.side(place.size[0]))
            .set("YHELD", sizes.side(place.size[1]))
            .set("ZHELD", sizes.side(place.size[2]))
            .set("LONGEST", sizes.longest([width, height]))
            .set("BYTES", bytes)
            .set("CHANNELS", place.storage.channels())
            .set("STRIDEX", stride_x)
            .set("STRIDEY", stride_y)
            .set("STRIDEZ", stride_z)
            .set("OFFSET", offset)
            .set("VOXELX", voxel_x)
            .set("VOXELY", voxel_y)
            .set("VOXELZ", voxel_z)
            .set("TOWORLD", to_world)
            .set("TOVOXEL", to_voxel)
            .set("BORDER", binding.border as u8)
            .set("BORDERINDEX", binding.border.function())
            .set(
                "ROW",
                if self.kernel.origin_top {
                    "y".to_owned()
                } else {
                    format!("{} - y", sizes.shifted(height.max(1), -1))
                },
            )
            .flag("CLAMPED", is_float && is_clamped)
            .flag("BORDERED", is_float && !is_clamped)
            .flag("ZEROBORDER", present && binding.border == Border::Constant)
            .flag("DEEP", depth > 1 && binding.value_type.scalar.is_float());
    }
}
