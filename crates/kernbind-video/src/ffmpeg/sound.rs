//! Encodes sound anew.

use std::ffi::c_int;
use std::ptr;

use super::{Codec, Coder, Dictionary, Packet, Picture, Stream, check, known, owned, sys};
use crate::{Error, Ratio, Result};

const BITS_PER_CHANNEL: i64 = 96_000;

owned!(
    /// Converts samples, and holds them until there are enough for a frame.
    Resampler,
    sys::SwrContext,
    sys::swr_free
);

/// A decoder, a resampler and an encoder in a row.
pub struct SoundConverter {
    decoder: Coder,
    encoder: Coder,
    /// Made for the sample format, rate and channel count given.
    resampler: Option<(Resampler, [c_int; 3])>,
    input_tick: Ratio,
    output_tick: Ratio,
    /// The time of the next sample for the encoder.
    next: Option<i64>,
}

impl SoundConverter {
    pub fn new(
        stream: &Stream,
        codec: Codec,
        most_channels: c_int,
        global_header: bool,
    ) -> Result<Self> {
        let mut decoder = Coder::decoding(Codec::decoder(stream.parameters.codec())?, stream)?;
        decoder.open(Dictionary::of([])?)?;
        let mut encoder = Coder::new(codec)?;
        let (rate, rates, channels) = (
            decoder.sample_rate(),
            codec.sample_rates(),
            decoder.ch_layout().nb_channels.min(most_channels),
        );
        let enough = rates.iter().filter(|offered| **offered >= rate).min();
        encoder.set_sample_rate(*enough.or(rates.iter().max()).unwrap_or(&rate));
        let float = [sys::AV_SAMPLE_FMT_FLTP, sys::AV_SAMPLE_FMT_FLT];
        let formats = codec.sample_formats();
        encoder.set_sample_fmt(
            *formats
                .iter()
                .find(|format| float.contains(format))
                .or(formats.first())
                .unwrap_or(&float[0]),
        );
        // SAFETY: the layout is the encoder's own, and still empty.
        unsafe { sys::av_channel_layout_default(encoder.ch_layout_mut(), channels) };
        encoder.set_bit_rate(BITS_PER_CHANNEL * i64::from(channels));
        let output_tick = Ratio::new(1, encoder.sample_rate())
            .ok_or_else(|| Error::failed("it has no sample rate"))?;
        encoder.set_time_base(output_tick.raw());
        *encoder.flags_mut() |= sys::AV_CODEC_FLAG_GLOBAL_HEADER * c_int::from(global_header);
        encoder.open(Dictionary::of([])?)?;
        Ok(Self {
            decoder,
            encoder,
            resampler: None,
            input_tick: stream.tick,
            output_tick,
            next: None,
        })
    }

    /// The stream that comes out.
    pub fn output(&self) -> Result<Stream> {
        Stream::new(self.encoder.parameters()?, self.output_tick)
    }

    /// The packets that are complete once `packet` is added; `None` asks for the rest.
    pub fn convert(&mut self, packet: Option<&Packet>) -> Result<Vec<Packet>> {
        let mut packets = Vec::new();
        self.decoder.send_packet(packet)?;
        while let Some(sound) = self.decoder.receive_picture()? {
            self.add(&sound)?;
            self.encode(false, &mut packets)?;
        }
        if packet.is_none() {
            self.encode(true, &mut packets)?;
            self.encoder.send_picture(None)?;
            packets.extend(
                std::iter::from_fn(|| self.encoder.receive_packet().transpose())
                    .collect::<Result<Vec<_>>>()?,
            );
        }
        Ok(packets)
    }

    fn add(&mut self, sound: &Picture) -> Result<()> {
        let shape = [
            sound.format(),
            sound.sample_rate(),
            sound.ch_layout().nb_channels,
        ];
        let resampler = match self.resampler.take() {
            Some((resampler, made_for)) if made_for == shape => resampler,
            _ => {
                self.next = None;
                self.prepare(sound)?
            }
        };
        let start = known(sound.best_effort_timestamp())
            .map(|start| self.input_tick.rescale(start, self.output_tick));
        self.next.get_or_insert(start.unwrap_or(0));
        // SAFETY: the resampler was made for these samples; with no room for output it keeps them.
        unsafe {
            if let Some(start) = start {
                // Told the time, it fills gaps with silence, so that what follows stays in step.
                sys::swr_next_pts(
                    resampler.raw(),
                    start.saturating_mul(sound.sample_rate().into()),
                );
            }
            check(sys::swr_convert(
                resampler.raw(),
                ptr::null_mut(),
                0,
                sound.extended_data().cast(),
                sound.nb_samples(),
            ))?;
        }
        self.resampler = Some((resampler, shape));
        Ok(())
    }

    fn prepare(&mut self, sound: &Picture) -> Result<Resampler> {
        // Channels that are mixed down must not add up to more than full scale.
        let mut options = Dictionary::of([("async", "1"), ("rematrix_maxval", "1")])?;
        let (mut raw, to) = (ptr::null_mut(), &self.encoder);
        // SAFETY: the layouts are valid and only read, and the new resampler is ours.
        unsafe {
            let (layout, format) = (&sound.ch_layout(), self.decoder.sample_fmt());
            let (to_layout, none) = (&to.ch_layout(), ptr::null_mut());
            check(sys::swr_alloc_set_opts2(
                &mut raw,
                to_layout,
                to.sample_fmt(),
                to.sample_rate(),
                layout,
                format,
                sound.sample_rate(),
                0,
                none,
            ))?;
            let resampler = Resampler::own(raw)?;
            check(sys::av_opt_set_dict(raw.cast(), options.slot()))?;
            check(sys::swr_init(raw))?;
            Ok(resampler)
        }
    }

    /// Encodes every whole frame that is waiting, and at the `last` the remainder too.
    fn encode(&mut self, last: bool, packets: &mut Vec<Packet>) -> Result<()> {
        let (Some((resampler, _)), Some(next)) = (&self.resampler, &mut self.next) else {
            return Ok(());
        };
        let length = if self.encoder.frame_size() > 0 {
            self.encoder.frame_size()
        } else {
            1024
        };
        // The count is an upper bound that includes the filter's taps, hence the margin.
        // SAFETY: the resampler is initialised.
        while last || unsafe { sys::swr_get_out_samples(resampler.raw(), 0) } >= 2 * length + 256 {
            let mut sound = Picture::empty()?;
            sound.set_format(self.encoder.sample_fmt().0);
            sound.set_sample_rate(self.encoder.sample_rate());
            sound.set_nb_samples(length);
            sound.set_pts(*next);

            // No samples go in either way, but a null list asks for the filter's tail as well.
            let mut no_samples = [ptr::null(); 64];
            let input = if last {
                ptr::null_mut()
            } else {
                no_samples.as_mut_ptr()
            };
            // SAFETY: the frame gets room for `length` samples in the resampler's output format.
            let made = unsafe {
                check(sys::av_channel_layout_copy(
                    sound.ch_layout_mut(),
                    &self.encoder.ch_layout(),
                ))?;
                check(sys::av_frame_get_buffer(sound.raw(), 0))?;
                check(sys::swr_convert(
                    resampler.raw(),
                    sound.extended_data(),
                    length,
                    input,
                    0,
                ))?
            };
            sound.set_nb_samples(made);
            if sound.nb_samples() == 0 {
                break;
            }
            *next += i64::from(sound.nb_samples());
            self.encoder.send_picture(Some(&sound))?;
            while let Some(packet) = self.encoder.receive_packet()? {
                packets.push(packet);
            }
            if last && sound.nb_samples() < length {
                break;
            }
        }
        Ok(())
    }
}
