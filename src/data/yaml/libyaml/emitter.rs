//! Events to text.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use unsafe_libyaml as unsafe_c;

use super::Pinned;
use crate::data::yaml::Style;

/// Writes one document. Its methods nest as values do, so the events are always in a valid order.
pub struct Emitter(Pinned<unsafe_c::yaml_emitter_t>);

impl Emitter {
    /// `write_value` must write exactly one value.
    pub fn document(style: Style, write_value: impl FnOnce(&mut Emitter)) -> String {
        let mut output: Vec<u8> = Vec::new();
        let state = Pinned::uninit();
        // SAFETY: the first call fills the struct, and cannot fail. `output` is what `append`
        // expects, and is left alone until the emitter is dropped.
        unsafe {
            let _ = unsafe_c::yaml_emitter_initialize(state.pointer());
            unsafe_c::yaml_emitter_set_output(state.pointer(), append, (&raw mut output).cast());
            unsafe_c::yaml_emitter_set_indent(state.pointer(), style.indent);
            unsafe_c::yaml_emitter_set_width(state.pointer(), style.width);
            unsafe_c::yaml_emitter_set_unicode(state.pointer(), style.unicode);
        }
        let mut emitter = Emitter(state);
        // SAFETY: each closure is one of libyaml's initialisers. Null stands for no directives.
        unsafe {
            emitter.emit(|event| {
                unsafe_c::yaml_stream_start_event_initialize(event, unsafe_c::YAML_UTF8_ENCODING).ok
            });
            emitter.emit(|event| {
                let implicit = !style.explicit_start;
                unsafe_c::yaml_document_start_event_initialize(
                    event,
                    null_mut(),
                    null_mut(),
                    null_mut(),
                    implicit,
                )
                .ok
            });
        }
        write_value(&mut emitter);
        // SAFETY: each closure is one of libyaml's initialisers.
        unsafe {
            emitter.emit(|event| {
                unsafe_c::yaml_document_end_event_initialize(event, !style.explicit_end).ok
            });
            emitter.emit(|event| unsafe_c::yaml_stream_end_event_initialize(event).ok);
        }
        drop(emitter);
        String::from_utf8_lossy(&output).into_owned()
    }

    pub fn sequence(&mut self, in_brackets: bool, write_items: impl FnOnce(&mut Emitter)) {
        let style = if in_brackets {
            unsafe_c::YAML_FLOW_SEQUENCE_STYLE
        } else {
            unsafe_c::YAML_BLOCK_SEQUENCE_STYLE
        };
        // SAFETY: an initialiser of libyaml's. Null stands for no anchor and no tag.
        unsafe {
            self.emit(|event| {
                unsafe_c::yaml_sequence_start_event_initialize(event, null(), null(), true, style)
                    .ok
            })
        };
        write_items(self);
        // SAFETY: an initialiser of libyaml's.
        unsafe { self.emit(|event| unsafe_c::yaml_sequence_end_event_initialize(event).ok) };
    }

    /// `write_pairs` writes keys and values in turn.
    pub fn mapping(&mut self, in_brackets: bool, write_pairs: impl FnOnce(&mut Emitter)) {
        let style = if in_brackets {
            unsafe_c::YAML_FLOW_MAPPING_STYLE
        } else {
            unsafe_c::YAML_BLOCK_MAPPING_STYLE
        };
        // SAFETY: an initialiser of libyaml's. Null stands for no anchor and no tag.
        unsafe {
            self.emit(|event| {
                unsafe_c::yaml_mapping_start_event_initialize(event, null(), null(), true, style).ok
            })
        };
        write_pairs(self);
        // SAFETY: an initialiser of libyaml's.
        unsafe { self.emit(|event| unsafe_c::yaml_mapping_end_event_initialize(event).ok) };
    }

    /// A string. It gets quotes if its letters call for them, or if `needs_quotes`.
    pub fn text(&mut self, text: &str, needs_quotes: bool) {
        self.scalar(
            None,
            text,
            [!needs_quotes, true],
            unsafe_c::YAML_PLAIN_SCALAR_STYLE,
        );
    }

    /// A number, a boolean or null.
    pub fn word(&mut self, word: &str) {
        self.scalar(None, word, [true, false], unsafe_c::YAML_PLAIN_SCALAR_STYLE);
    }

    pub fn tagged_block(&mut self, tag: &CStr, lines: &str) {
        self.scalar(
            Some(tag),
            lines,
            [false, false],
            unsafe_c::YAML_LITERAL_SCALAR_STYLE,
        );
    }

    /// `untagged` says whether it reads back rightly with no tag: when plain, and when quoted.
    fn scalar(
        &mut self,
        tag: Option<&CStr>,
        text: &str,
        untagged: [bool; 2],
        style: unsafe_c::yaml_scalar_style_t,
    ) {
        let tag = tag.map_or(null(), |tag| tag.as_ptr().cast());
        let length = i32::try_from(text.len()).expect("no value holds 2 GiB of text");
        let [plain, quoted] = untagged;
        // SAFETY: an initialiser of libyaml's, which copies the tag and `length` bytes of text.
        unsafe {
            self.emit(|event| {
                unsafe_c::yaml_scalar_event_initialize(
                    event,
                    null(),
                    tag,
                    text.as_ptr(),
                    length,
                    plain,
                    quoted,
                    style,
                )
                .ok
            });
        }
    }

    /// # Safety
    /// `initialise` must have filled the event if it returns true.
    unsafe fn emit(&mut self, initialise: impl FnOnce(*mut unsafe_c::yaml_event_t) -> bool) {
        let mut event = MaybeUninit::uninit();
        // SAFETY: the emitter and the event are initialised. The emitter frees the event.
        let is_written = initialise(event.as_mut_ptr())
            && unsafe { unsafe_c::yaml_emitter_emit(self.0.pointer(), event.as_mut_ptr()).ok };
        assert!(
            is_written,
            "the text is UTF-8, the events nest, and memory takes every write"
        );
    }
}

impl Drop for Emitter {
    fn drop(&mut self) {
        // SAFETY: the emitter is initialised, and is not used again.
        unsafe { unsafe_c::yaml_emitter_delete(self.0.pointer()) }
    }
}

/// # Safety
/// `output` must point to a `Vec<u8>` that is not borrowed, and `bytes` to `length` bytes.
unsafe fn append(output: *mut c_void, bytes: *mut u8, length: u64) -> i32 {
    // SAFETY: as the caller promises.
    unsafe {
        (*output.cast::<Vec<u8>>())
            .extend_from_slice(std::slice::from_raw_parts(bytes, length as usize))
    };
    1
}
