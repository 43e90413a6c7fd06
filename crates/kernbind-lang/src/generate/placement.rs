//! What the generator is told: where the data lies, what the kernel runs over, and what the device is like.

use kernbind_types::{FrameLayout, Scalar};

use super::tile::{Tile, Window};

/// Everything that generated code is specialised for.
#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    /// For each binding, its data. A parm has none, and neither has an absent optional binding.
    pub places: Vec<Option<Place>>,
    /// For each binding, whether it was given.
    pub bound: Vec<bool>,
    /// What the kernel runs over.
    pub domain: Domain,
    /// What it runs on.
    pub target: Target,
    /// In [general code](super::Schedule::generalize), the sizes here that stand in for arguments.
    pub stand_ins: Vec<usize>,
    /// What `domain` is a part of, if anything.
    pub tile: Option<Tile>,
}

impl Placement {
    /// The bindings that name the same data as `binding`, itself among them.
    pub fn aliases(&self, binding: usize) -> impl Iterator<Item = usize> {
        let identity = |binding: usize| self.places[binding].as_ref().map(|place| place.identity);
        (0..self.places.len()).filter(move |&other| {
            other == binding || identity(other).is_some() && identity(other) == identity(binding)
        })
    }

    /// The size of all the work, as the kernel sees it.
    pub fn whole(&self) -> [usize; 3] {
        self.tile.map_or(self.domain.size(), |tile| tile.whole)
    }
}

/// The elements that a launch works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// So many elements of an attribute.
    Elements(usize),
    /// A stretch, given at each launch, of so many elements.
    Worksets(usize),
    /// The pixels of a layer.
    Layer([usize; 2]),
    /// The voxels of a volume.
    Volume([usize; 3]),
}

impl Domain {
    /// The extent in x, y and z.
    pub fn size(self) -> [usize; 3] {
        match self {
            Self::Elements(count) | Self::Worksets(count) => [count, 1, 1],
            Self::Layer([width, height]) => [width, height, 1],
            Self::Volume(size) => size,
        }
    }

    /// The same kind of work, of another `size`.
    #[must_use]
    pub fn resized(self, size: [usize; 3]) -> Self {
        match self {
            Self::Elements(_) | Self::Worksets(_) => Self::Elements(size[0]),
            Self::Layer(_) => Self::Layer([size[0], size[1]]),
            Self::Volume(_) => Self::Volume(size),
        }
    }

    /// The number of elements.
    pub fn count(self) -> usize {
        self.size().iter().product()
    }

    /// How many of the extents mean something.
    pub fn dimensions(self) -> usize {
        match self {
            Self::Elements(_) | Self::Worksets(_) => 1,
            Self::Layer(_) => 2,
            Self::Volume(_) => 3,
        }
    }
}

/// The compilers whose habits and faults we know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    /// PoCL's, for any device.
    Pocl,
    /// That of Intel's runtime for the CPU.
    IntelCpu,
    /// NVIDIA's, through OpenCL or CUDA.
    Nvidia,
    /// Any other.
    Other,
}

impl Compiler {
    /// That of a device whose driver says this of itself.
    pub fn of(version: &str, vendor: &str, cpu: bool) -> Self {
        match vendor {
            _ if version.starts_with("Portable Computing Language") => Self::Pocl,
            _ if cpu && vendor.contains("Intel") => Self::IntelCpu,
            _ if vendor.contains("NVIDIA") => Self::Nvidia,
            _ => Self::Other,
        }
    }
}

/// The device, and the kind of code wanted for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// Whether kernels execute on a CPU.
    pub cpu: bool,
    /// Whose compiler builds the code.
    pub compiler: Compiler,
    /// Whether it has `double`.
    pub fp64: bool,
    /// Its other extensions of the language.
    pub extensions: Extensions,
    /// The floats in one of a CPU's vectors, if its compiler takes Clang's forms of them. Otherwise 1.
    pub lanes: usize,
    /// Cores, or multiprocessors.
    pub compute_units: usize,
    /// The most work-items in a group.
    pub max_group: usize,
    /// The bytes of local memory that a group may have.
    pub local_memory: usize,
    /// Whether to shape the code for speed.
    pub optimize: bool,
    /// Whether the work is over so soon that long code would not repay compiling it in a loop nest.
    pub is_brief: bool,
    /// Whether to report stray accesses and values that are not finite.
    pub check: bool,
}

impl Target {
    /// One to plan for with no device at hand, as tests do.
    pub const SMALL_GPU: Self = Self {
        cpu: false,
        compiler: Compiler::Other,
        fp64: true,
        extensions: Extensions::NONE,
        lanes: 1,
        compute_units: 2,
        max_group: 256,
        local_memory: 32 << 10,
        optimize: true,
        is_brief: false,
        check: false,
    };
}

/// Those of OpenCL C's extensions that a kernel can ask about with `#ifdef`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extensions([bool; EXTENSIONS.len()]);

const EXTENSIONS: [&str; 9] = [
    "cl_khr_byte_addressable_store",
    "cl_khr_fp16",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_subgroups",
];

impl Extensions {
    /// None of them.
    pub const NONE: Self = Self([false; EXTENSIONS.len()]);

    /// Those among `names`.
    pub fn among(names: &[String]) -> Self {
        Self(EXTENSIONS.map(|known| names.iter().any(|name| name == known)))
    }

    pub(crate) fn has(self, name: &str) -> bool {
        EXTENSIONS
            .into_iter()
            .zip(self.0)
            .any(|(known, has)| has && known == name)
    }
}

/// One binding's data, for one launch.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// Equal for bindings that name the same data.
    pub identity: usize,
    /// Elements along x, y and z. Attributes have only x.
    pub size: [usize; 3],
    /// How it lies before the launch.
    pub storage: Storage,
    /// Where writes go.
    pub write: Write,
    /// For a list, the number of entries in all.
    pub entries: Option<usize>,
    /// Index space to world space and back, as row-major matrices for row vectors.
    pub transforms: [[f64; 16]; 2],
    /// What it is a part of, if anything.
    pub window: Option<Window>,
}

impl Place {
    /// The size of all the data, as the kernel sees it.
    pub(crate) fn whole(&self) -> [usize; 3] {
        self.window.map_or(self.size, |window| window.whole)
    }

    /// The elements in its buffers, which for a list are the entries.
    pub(crate) fn extent(&self) -> [usize; 3] {
        self.entries.map_or(self.size, |entries| [entries, 1, 1])
    }

    /// How the data lies after the launch.
    pub fn written_storage(&self) -> Storage {
        match self.write {
            Write::Fresh(storage) => storage,
            Write::InPlace | Write::Copied => self.storage,
        }
    }
}

/// Where a launch's writes go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Write {
    /// Into the buffer that is read, if anywhere.
    InPlace,
    /// Into another buffer. The launch fills all of it, carrying over what the kernel does not write.
    Fresh(Storage),
    /// Into another buffer that already holds a copy.
    Copied,
}

/// How data lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Numbers at even strides.
    Linear(Linear),
    /// The planes of a video frame, seen as upright RGB.
    Rgb(FrameLayout),
    /// Nowhere yet: each element is the binding's `val`, with this many channels.
    Default(usize),
}

impl Storage {
    /// The same layout in another sort of memory.
    #[must_use]
    pub fn residing(self, residence: Residence) -> Self {
        match self {
            Self::Linear(linear) => Self::Linear(Linear {
                residence,
                ..linear
            }),
            Self::Rgb(_) | Self::Default(_) => self,
        }
    }

    pub(super) fn residence(&self) -> Residence {
        match self {
            Self::Linear(linear) => linear.residence,
            Self::Rgb(_) | Self::Default(_) => Residence::Global,
        }
    }

    /// Numbers in one element.
    pub fn channels(&self) -> usize {
        match self {
            Self::Linear(linear) => linear.channels,
            Self::Rgb(layout) => 3 + usize::from(layout.format.alpha),
            Self::Default(channels) => *channels,
        }
    }

    /// The bytes of each buffer that holds `size` elements.
    pub fn sizes(&self, size: [usize; 3]) -> Vec<usize> {
        match self {
            Self::Linear(linear) => vec![linear.bytes(size); self.buffers().len()],
            Self::Rgb(layout) => layout.planes().iter().map(|plane| plane.bytes()).collect(),
            Self::Default(_) => Vec::new(),
        }
    }

    /// The number type in each buffer that holds the data.
    pub fn buffers(&self) -> Vec<Scalar> {
        match self {
            Self::Linear(linear) => {
                vec![linear.scalar; if linear.planar { linear.channels } else { 1 }]
            }
            Self::Rgb(layout) => layout.planes().iter().map(|plane| plane.scalar).collect(),
            Self::Default(_) => Vec::new(),
        }
    }
}

/// Numbers at even strides: element (x, y, z) starts at `offset + strides · (x, y, z)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Linear {
    /// The type of the numbers.
    pub scalar: Scalar,
    /// Numbers in one element.
    pub channels: usize,
    /// What the numbers stand for.
    pub encoding: Encoding,
    /// In numbers, not bytes.
    pub strides: [i64; 3],
    /// In numbers, not bytes.
    pub offset: i64,
    /// Whether each channel has a buffer of its own.
    pub planar: bool,
    /// Whether two channels are grey and alpha.
    pub gray_alpha: bool,
    /// What sort of memory it is in.
    pub residence: Residence,
}

/// Where element number `element` is in a grid of `size`.
pub(super) fn position(element: usize, [width, height, _]: [usize; 3]) -> [usize; 3] {
    [
        element % width,
        element / width % height,
        element / width / height,
    ]
}

/// What sort of memory data is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Residence {
    /// A buffer.
    Global,
    /// A variable that holds only the element being worked on.
    Private,
    /// Wherever a pipeline keeps the elements near the one being worked on.
    Window,
}

/// What stored numbers stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// Themselves.
    Plain,
    /// To a float binding, `(number >> shift) / peak`.
    Normalized {
        /// The value that stands for 1.
        peak: u32,
        /// Unused low bits.
        shift: u32,
    },
}

impl Linear {
    /// Plain numbers in C order, with nothing between them.
    pub fn dense(scalar: Scalar, channels: usize, size: [usize; 3]) -> Self {
        Self {
            scalar,
            channels,
            encoding: Encoding::Plain,
            strides: [channels, channels * size[0], channels * size[0] * size[1]]
                .map(|stride| stride as i64),
            offset: 0,
            planar: false,
            gray_alpha: false,
            residence: Residence::Global,
        }
    }

    /// Like [`dense`](Self::dense), with a border of one element on each axis that is longer than 1.
    pub fn bordered(scalar: Scalar, channels: usize, size: [usize; 3]) -> Self {
        let outer = Self::dense(
            scalar,
            channels,
            size.map(|extent| if extent > 1 { extent + 2 } else { extent }),
        );
        let strides = [0, 1, 2].map(|axis| {
            if size[axis] > 1 {
                outer.strides[axis]
            } else {
                0
            }
        });
        Self {
            strides,
            offset: strides.iter().sum(),
            ..outer
        }
    }

    /// Like [`dense`](Self::dense), with the last row first.
    pub fn bottom_up(scalar: Scalar, channels: usize, size: [usize; 3]) -> Self {
        let mut linear = Self::dense(scalar, channels, size);
        linear.offset = linear.strides[1] * (size[1] as i64 - 1).max(0);
        linear.strides[1] *= -1;
        linear
    }

    /// Plane `index` of a frame: 0 is Y, 1 is U and V, and 2 is alpha.
    pub fn of_frame(layout: &FrameLayout, index: usize) -> Self {
        let planes = layout.planes();
        let plane = planes[if index == 2 { planes.len() - 1 } else { index }];
        Self {
            scalar: plane.scalar,
            channels: if index == 1 { 2 } else { 1 },
            encoding: Encoding::Normalized {
                peak: layout.format.peak() as u32,
                shift: layout.shift,
            },
            strides: [
                plane.channels as i64,
                (plane.pitch / plane.scalar.size()) as i64,
                0,
            ],
            offset: 0,
            planar: index == 1 && plane.channels == 1,
            gray_alpha: false,
            residence: Residence::Global,
        }
    }

    /// Where each of `size` elements starts, in numbers, with x changing fastest.
    pub fn starts(self, size: [usize; 3]) -> impl Iterator<Item = usize> {
        (0..size.iter().product()).map(move |element| {
            let steps = position(element, size).into_iter().zip(self.strides);
            steps.fold(self.offset, |start, (at, stride)| {
                start + at as i64 * stride
            }) as usize
        })
    }

    /// The bytes of one buffer that holds `size` elements this way, any border included.
    pub fn bytes(&self, size: [usize; 3]) -> usize {
        if size.contains(&0) {
            return 0;
        }
        let reach = |axis: usize| self.strides[axis] * (size[axis] as i64 - 1);
        let lowest = self.offset + (0..3).map(|axis| reach(axis).min(0)).sum::<i64>();
        let highest = self.offset + (0..3).map(|axis| reach(axis).max(0)).sum::<i64>();
        let element = if self.planar { 1 } else { self.channels };
        // A border is as wide behind the data as before it.
        ((highest + lowest) as usize + element) * self.scalar.size()
    }
}
