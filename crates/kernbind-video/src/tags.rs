//! A stream's colour tags, which may be missing, and the [`Color`] that they are taken to mean.

use kernbind_types::{ChromaSiting, Color, Matrix, Primaries, Transfer};
use sys::*;

use crate::ffmpeg::{Parameters, Picture, PixelFormat, sys};

/// The five tags as a file has them. They go to the output as they came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tags {
    pub range: AVColorRange,
    pub matrix: AVColorSpace,
    pub primaries: AVColorPrimaries,
    pub transfer: AVColorTransferCharacteristic,
    pub siting: AVChromaLocation,
}

fn first_known<T: PartialEq>(first: T, second: T, unknown: T) -> T {
    if first == unknown { second } else { first }
}

impl Tags {
    /// The tags of a decoded picture; the container fills in what the picture leaves out.
    pub fn of(picture: &Picture, stream: &Parameters) -> Self {
        let mut tags = Self {
            range: first_known(
                picture.color_range(),
                stream.color_range(),
                AVCOL_RANGE_UNSPECIFIED,
            ),
            matrix: first_known(
                picture.colorspace(),
                stream.color_space(),
                AVCOL_SPC_UNSPECIFIED,
            ),
            primaries: first_known(
                picture.color_primaries(),
                stream.color_primaries(),
                AVCOL_PRI_UNSPECIFIED,
            ),
            transfer: first_known(
                picture.color_trc(),
                stream.color_trc(),
                AVCOL_TRC_UNSPECIFIED,
            ),
            siting: first_known(
                picture.chroma_location(),
                stream.chroma_location(),
                AVCHROMA_LOC_UNSPECIFIED,
            ),
        };
        tags.agree_with(picture.sample_format());
        tags
    }

    /// A pixel format outranks the tags.
    fn agree_with(&mut self, format: PixelFormat) {
        if format.is_rgb() {
            self.matrix = AVCOL_SPC_RGB;
        } else if self.matrix == AVCOL_SPC_RGB {
            self.matrix = AVCOL_SPC_UNSPECIFIED;
        }
        if format.to_string().starts_with("yuvj") {
            self.range = AVCOL_RANGE_JPEG;
        } else if format.is_rgb() || format.is_grey() {
            self.range = first_known(self.range, AVCOL_RANGE_JPEG, AVCOL_RANGE_UNSPECIFIED);
        }
    }

    /// Tags that say `color` in full.
    pub fn saying(color: Color) -> Self {
        Self {
            range: if color.full_range {
                AVCOL_RANGE_JPEG
            } else {
                AVCOL_RANGE_MPEG
            },
            matrix: match color.matrix {
                Matrix::Rgb => AVCOL_SPC_RGB,
                Matrix::Bt601 => AVCOL_SPC_SMPTE170M,
                Matrix::Bt709 => AVCOL_SPC_BT709,
                Matrix::Bt2020 => AVCOL_SPC_BT2020_NCL,
                Matrix::Smpte240 => AVCOL_SPC_SMPTE240M,
                Matrix::Fcc => AVCOL_SPC_FCC,
            },
            primaries: match color.primaries {
                Primaries::Bt709 => AVCOL_PRI_BT709,
                Primaries::Bt2020 => AVCOL_PRI_BT2020,
                Primaries::P3 => AVCOL_PRI_SMPTE432,
            },
            transfer: match color.transfer {
                Transfer::Standard => AVCOL_TRC_BT709,
                Transfer::Hlg => AVCOL_TRC_ARIB_STD_B67,
                Transfer::Pq => AVCOL_TRC_SMPTE2084,
            },
            siting: match (color.siting.left, color.siting.top) {
                (true, true) => AVCHROMA_LOC_TOPLEFT,
                (true, false) => AVCHROMA_LOC_LEFT,
                (false, true) => AVCHROMA_LOC_TOP,
                (false, false) => AVCHROMA_LOC_CENTER,
            },
        }
    }

    /// What the tags mean for a picture of `size`.
    ///
    /// Without a matrix, a picture is taken as players take it: BT.601 up to standard definition,
    /// and BT.709 above.
    pub fn meaning(self, [width, height]: [usize; 2]) -> Color {
        let transfer = match self.transfer {
            AVCOL_TRC_ARIB_STD_B67 => Transfer::Hlg,
            AVCOL_TRC_SMPTE2084 => Transfer::Pq,
            _ => Transfer::Standard,
        };
        let matrix = match self.matrix {
            AVCOL_SPC_RGB => Matrix::Rgb,
            AVCOL_SPC_BT709 => Matrix::Bt709,
            AVCOL_SPC_BT470BG | AVCOL_SPC_SMPTE170M => Matrix::Bt601,
            AVCOL_SPC_BT2020_NCL | AVCOL_SPC_BT2020_CL => Matrix::Bt2020,
            AVCOL_SPC_SMPTE240M => Matrix::Smpte240,
            AVCOL_SPC_FCC => Matrix::Fcc,
            _ if transfer != Transfer::Standard || self.primaries == AVCOL_PRI_BT2020 => {
                Matrix::Bt2020
            }
            _ if width >= 1280 || height > 576 => Matrix::Bt709,
            _ => Matrix::Bt601,
        };
        Color {
            matrix,
            full_range: self.range == AVCOL_RANGE_JPEG,
            transfer,
            primaries: match self.primaries {
                AVCOL_PRI_BT2020 => Primaries::Bt2020,
                AVCOL_PRI_SMPTE431 | AVCOL_PRI_SMPTE432 => Primaries::P3,
                AVCOL_PRI_UNSPECIFIED if matrix == Matrix::Bt2020 => Primaries::Bt2020,
                _ => Primaries::Bt709,
            },
            siting: ChromaSiting {
                left: !matches!(
                    self.siting,
                    AVCHROMA_LOC_CENTER | AVCHROMA_LOC_TOP | AVCHROMA_LOC_BOTTOM
                ),
                top: matches!(self.siting, AVCHROMA_LOC_TOPLEFT | AVCHROMA_LOC_TOP),
            },
        }
    }

    /// These tags, changed only where they would not mean `color` for a picture of `size`.
    pub fn corrected(self, color: Color, size: [usize; 2]) -> Self {
        let (meant, right) = (self.meaning(size), Self::saying(color));
        let choose = |is_meant: bool| if is_meant { self } else { right };
        Self {
            range: choose(meant.full_range == color.full_range).range,
            matrix: choose(meant.matrix == color.matrix).matrix,
            primaries: choose(meant.primaries == color.primaries).primaries,
            transfer: choose(meant.transfer == color.transfer).transfer,
            siting: choose(meant.siting == color.siting).siting,
        }
    }

    /// Whether the file names a matrix.
    pub fn has_matrix(self) -> bool {
        self.matrix != AVCOL_SPC_UNSPECIFIED
    }

    /// Whether the file says that its range is limited, and nothing of its colours.
    pub fn says_only_limited_range(self) -> bool {
        (self.range, self.matrix, self.primaries, self.transfer)
            == (
                AVCOL_RANGE_MPEG,
                AVCOL_SPC_UNSPECIFIED,
                AVCOL_PRI_UNSPECIFIED,
                AVCOL_TRC_UNSPECIFIED,
            )
    }

    /// Whether the file names a way to derive Y, U and V that [`Matrix`] cannot say.
    pub fn has_foreign_matrix(self) -> bool {
        matches!(self.matrix, AVCOL_SPC_YCGCO | AVCOL_SPC_BT2020_CL)
            || self.matrix.0 > AVCOL_SPC_BT2020_CL.0
    }

    /// Whether the file names a curve that is neither HDR nor near BT.709's.
    pub fn has_foreign_curve(self) -> bool {
        matches!(
            self.transfer,
            AVCOL_TRC_LINEAR | AVCOL_TRC_LOG | AVCOL_TRC_LOG_SQRT | AVCOL_TRC_SMPTE428
        )
    }

    pub fn apply(self, picture: &mut Picture) {
        picture.set_color_range(self.range);
        picture.set_colorspace(self.matrix);
        picture.set_color_primaries(self.primaries);
        picture.set_color_trc(self.transfer);
        picture.set_chroma_location(self.siting);
    }
}
