//! Writes plain OpenCL C for one block of a kernel, on given data and a given device.
//!
//! The result reads from the top: the library functions that the kernel uses, the context and the
//! accessors behind each `@`, the entry that deals out the elements, and last the user's own code.
//! Sizes, strides and formats are constants. Parms are arguments, so changing one compiles nothing.

mod accessors;
mod arguments;
mod bands;
mod body;
mod check;
mod edits;
mod effort;
mod frame;
mod fuse;
mod images;
mod launch;
mod link;
mod loops;
mod number;
mod offsets;
mod parameter;
mod placement;
mod plain;
mod rounds;
mod template;
mod transfer;
mod translate;

use kernbind_types::Scalar;

pub use bands::Banded;
pub use check::CheckRecord;
pub use fuse::{Fused, Stage, fuse};
pub use launch::Geometry;
pub use parameter::Slot;
pub use placement::{
    Domain, Encoding, Linear, Place, Placement, Residence, Storage, Target, Write,
};
pub use rounds::Rounds;

use self::edits::SourceMap;
use self::link::Candidate;
use self::template::Values;
use crate::diagnostic::{Diagnostic, Error};
use crate::kernel::{Block, Kernel, Kind, Reference, Subject, Usage};
use crate::library;
use crate::syntax::{Item, Tokens, lex, outline};

/// The name of the one kernel in generated code.
pub const ENTRY: &str = "kb_main";

/// Generated code, and how to launch it.
#[derive(Clone, Debug)]
pub struct DeviceCode {
    /// The OpenCL C.
    pub source: String,
    /// Options for the device's compiler.
    pub options: &'static str,
    /// What each argument is.
    pub slots: Vec<Slot>,
    /// The shape of the launch.
    pub geometry: Geometry,
    pub(crate) map: SourceMap,
}

impl Kernel {
    /// Generates block number `block` for `placement`.
    pub fn generate(&self, block: usize, placement: &Placement) -> Result<DeviceCode, Error> {
        let generator = Generator::new(self, block, placement);
        generator
            .generate()
            .map_err(|diagnostic| self.explain(&diagnostic))
    }

    /// Whether binding number `binding`, on data of `size`, has an element at each position of `domain`.
    pub fn is_aligned(&self, binding: usize, size: [usize; 3], domain: Domain) -> bool {
        let kind = self.bindings[binding].kind;
        let same_sort = kind.is_grid() == (domain.dimensions() > 1);
        same_sort && size == domain.size() && !kind.is_detail() && kind != Kind::Ramp
    }
}

/// Generated text is our own, so a position in it means nothing to the user.
fn malformed(_: Diagnostic) -> Diagnostic {
    Diagnostic::new("the generated code is malformed").help("please report this kernel as a bug")
}

fn parse_generated(text: &str) -> Result<(Vec<Item>, Tokens), Diagnostic> {
    let tokens = lex(text, 0).map_err(malformed)?;
    Ok((outline(&tokens).map_err(malformed)?, tokens))
}

struct Generator<'a> {
    kernel: &'a Kernel,
    block: &'a Block,
    placement: &'a Placement,
    /// Set if the launch is to do many iterations.
    sharing: Option<rounds::Sharing>,
}

impl<'a> Generator<'a> {
    fn new(kernel: &'a Kernel, block: usize, placement: &'a Placement) -> Self {
        Self {
            kernel,
            block: &kernel.blocks[block],
            placement,
            sharing: None,
        }
    }

    fn generate(&self) -> Result<DeviceCode, Diagnostic> {
        let position = self
            .reached_references()
            .find(|reference| reference.subject == Subject::Position);
        if let Some(reference) =
            position.filter(|_| !matches!(self.placement.domain, Domain::Layer(_)))
        {
            return Err(Diagnostic::at(
                reference.span,
                "this is a pixel's position, and the kernel does not run over a layer",
            )
            .help("for a mesh's points add `#bind point P float3`; in a volume use `@ixyz`"));
        }
        for reference in &self.kernel.references {
            if let Subject::Binding(number) = reference.subject {
                let size = self.place(number).storage.channels();
                reference.check_tuple_size(&self.kernel.bindings[number], size)?;
            }
        }
        let arguments = self.arguments();
        let entry = self.entry(&arguments);
        let edits = self.translate(&entry.code);
        let parameters = match self.sharing {
            Some(_) => self.parameters_of_rounds(&arguments),
            None => arguments.parameters,
        };
        let entry_before_body = if self.block.grouped { "" } else { &entry.code };

        let mut roots = entry_before_body.to_owned();
        edits.write(&mut roots);
        let guards: String = self
            .guards()
            .into_iter()
            .map(|name| format!("#define HAS_{name} 1\n"))
            .collect();
        let generated = self.context_and_accessors(&roots, arguments.fields)?;
        let library = self.library(&format!("{generated}{roots}"), |name| self.defines(name))?;
        let mut source = format!(
            "{}{guards}{library}{generated}\n{entry_before_body}\n",
            self.preamble(
                self.scalarizes(),
                !self.block.grouped && !self.has_side_effects()
            )
        );
        let map = edits.write(&mut source);
        Ok(DeviceCode {
            source,
            options: self.options(),
            slots: parameters.iter().map(|parameter| parameter.slot).collect(),
            geometry: entry.geometry,
            map,
        })
    }

    fn options(&self) -> &'static str {
        // Without this, `x * 0.5` computes in double precision, which is never what was meant.
        if self.computes_in_double() {
            ""
        } else {
            "-cl-single-precision-constant"
        }
    }

    /// `has_rows` says whether each work-item loops over elements, and does nothing else with others.
    fn preamble(&self, scalarize: bool, has_rows: bool) -> String {
        let target = self.placement.target;
        let mut values = Values::default();
        values
            .set("CPU", u8::from(target.cpu))
            .set("PRECISION", if self.kernel.wide { 64 } else { 32 })
            .flag("CPU", target.cpu)
            .flag("SCALARIZE", scalarize)
            .flag("VECTORIZE", has_rows && self.vectorizes())
            .flag("DOUBLE", target.fp64);
        values.fill(include_str!("templates/preamble.cl"))
    }

    /// The types and library items that the code in `roots` reaches, less those that the user `defines`.
    fn library(&self, roots: &str, defines: impl Fn(&str) -> bool) -> Result<String, Diagnostic> {
        let (real, integer) = if self.kernel.wide {
            ("double", "long")
        } else {
            ("float", "int")
        };
        let typedefs = ["", "2", "3", "4", "8", "16"].map(|size| {
            format!("typedef {real}{size} fpreal{size};\ntypedef {integer}{size} exint{size};\n")
        });
        let (types, tokens) =
            parse_generated(&(typedefs.concat() + "\n" + include_str!("templates/room.cl")))?;
        let mut candidates: Vec<Candidate> = types
            .iter()
            .map(|item| Candidate {
                tokens: &tokens,
                item,
                may_clash: false,
            })
            .collect();
        for header in library::headers(self.vectorizes(), self.kernel.wide) {
            let items = header
                .items
                .iter()
                .filter(|item| !item.names.iter().any(|name| defines(name)));
            candidates.extend(items.map(|item| Candidate {
                tokens: &header.tokens,
                item,
                may_clash: true,
            }));
        }
        Ok(link::link(&candidates, &lex(roots, 0).map_err(malformed)?))
    }

    /// The context with `fields`, and the accessors, as far as the code in `roots` reaches them.
    fn context_and_accessors(
        &self,
        roots: &str,
        fields: Vec<String>,
    ) -> Result<String, Diagnostic> {
        let check = self.placement.target.check;
        let mut values = Values::default();
        self.describe_domain(&mut values);
        values
            .lines("FIELDS", fields)
            .set("SITES", 2 * self.kernel.bindings.len().max(1))
            .flag("CHECK", check);
        let mut generated = values.fill(include_str!("templates/context.cl")) + "\n";
        if check {
            generated += &self.check_support();
        }
        generated.extend((0..self.kernel.bindings.len()).map(|number| self.accessors(number)));
        let (items, tokens) = parse_generated(&generated)?;
        let candidates: Vec<Candidate> = items
            .iter()
            .map(|item| Candidate {
                tokens: &tokens,
                item,
                may_clash: false,
            })
            .collect();
        Ok(link::link(&candidates, &lex(roots, 0).map_err(malformed)?))
    }

    fn describe_domain(&self, values: &mut Values) {
        let domain = self.placement.domain;
        let [width, height, depth] = domain.size().map(|extent| extent.max(1));
        values
            .set("XRES", width)
            .set("YRES", height)
            .set("ZRES", depth)
            .set("LONGEST", width.max(height))
            .set("DIMENSIONS", domain.dimensions())
            .flag("CPU", self.placement.target.cpu)
            .flag(
                "YUP",
                matches!(domain, Domain::Layer(_)) && !self.kernel.origin_top,
            )
            .flag("WORKSETS", self.has_worksets());
    }

    fn optimizes(&self) -> bool {
        self.placement.target.optimize && !self.placement.target.check
    }

    /// Whether the code is for PoCL to vectorise along rows.
    fn vectorizes(&self) -> bool {
        self.placement.target.pocl && self.placement.target.cpu && self.optimizes()
    }

    /// Whether the kernel would show being run twice for an element, or in another order.
    fn has_side_effects(&self) -> bool {
        let code = &self.kernel.code;
        code.indices_within(&self.block.reached)
            .any(|index| code.tokens[index].is("printf"))
    }

    /// Whether to have the kernel's vectors taken apart, so that its row can be vectorised.
    /// Long ones fill the CPU's as they are, and so do the points that a loop over neighbours gathers.
    fn scalarizes(&self) -> bool {
        let is_long = |word: &str| {
            let base = word.strip_suffix("16").or(word.strip_suffix('8'));
            base.is_some_and(|base| Scalar::from_opencl_name(base).is_some())
        };
        let body = self.body()..self.kernel.code.items[self.block.item].tokens.end;
        let gathers = self.placement.domain.dimensions() == 1 && self.has_open_loops();
        self.vectorizes()
            && !gathers
            && !self.kernel.code.tokens[body]
                .iter()
                .any(|token| is_long(&token.text))
    }

    fn has_worksets(&self) -> bool {
        matches!(self.placement.domain, Domain::Worksets(_))
    }

    fn computes_in_double(&self) -> bool {
        self.kernel.wide
            || self
                .kernel
                .bindings
                .iter()
                .any(|binding| binding.value_type.scalar == Scalar::F64)
            || self
                .kernel
                .code
                .tokens
                .iter()
                .any(|token| token.text.trim_end_matches(char::is_numeric) == "double")
    }

    /// Whether the user's text has its own definition of `name`.
    fn defines(&self, name: &str) -> bool {
        self.kernel
            .code
            .items
            .iter()
            .any(|item| item.is_named(name) && !item.is_prototype())
    }

    fn reached_references(&self) -> impl Iterator<Item = &Reference> {
        let references = self.kernel.references.iter();
        references.filter(|reference| {
            self.kernel
                .code
                .is_within(&self.block.reached, reference.tokens.start)
        })
    }

    /// The bindings that name the same data as binding `number`, itself among them.
    fn aliases(&self, number: usize) -> impl Iterator<Item = usize> {
        let identity = |number: usize| {
            self.placement.places[number]
                .as_ref()
                .map(|place| place.identity)
        };
        (0..self.kernel.bindings.len()).filter(move |&other| {
            other == number || (identity(other).is_some() && identity(other) == identity(number))
        })
    }

    /// The first of those, whose name the data's fields in the context carry.
    fn owner(&self, number: usize) -> usize {
        self.aliases(number).next().unwrap_or(number)
    }

    /// What the block does with the data of binding `number`, under any name.
    fn data_usage(&self, number: usize) -> Usage {
        self.aliases(number)
            .map(|alias| &self.block.usage[alias])
            .fold(Usage::default(), Usage::merged)
    }
}
