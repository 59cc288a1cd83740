//! Text to events.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use unsafe_libyaml as unsafe_c;

use super::Pinned;

/// Counted from 0.
#[derive(Clone, Copy)]
pub struct Mark {
    pub line: usize,
    pub column: usize,
}

impl From<unsafe_c::yaml_mark_t> for Mark {
    fn from(mark: unsafe_c::yaml_mark_t) -> Mark {
        Mark {
            line: mark.line as usize,
            column: mark.column as usize,
        }
    }
}

pub struct Event {
    pub data: EventData,
    pub start: Mark,
}

#[derive(PartialEq)]
pub enum EventData {
    StreamStart,
    StreamEnd,
    DocumentStart,
    DocumentEnd,
    Alias {
        anchor: String,
    },
    Scalar {
        anchor: Option<String>,
        tag: Option<String>,
        value: String,
        is_plain: bool,
    },
    SequenceStart {
        anchor: Option<String>,
        tag: Option<String>,
    },
    SequenceEnd,
    MappingStart {
        anchor: Option<String>,
        tag: Option<String>,
    },
    MappingEnd,
}

pub struct SyntaxError {
    pub problem: String,
    /// What was being read, such as "while scanning a tag". It may be empty.
    pub context: String,
    pub mark: Mark,
}

pub struct Parser<'text> {
    state: Pinned<unsafe_c::yaml_parser_t>,
    text: PhantomData<&'text str>,
}

impl<'text> Parser<'text> {
    pub fn new(text: &'text str) -> Parser<'text> {
        let state = Pinned::uninit();
        // SAFETY: the first call fills the struct, and cannot fail. The text outlives the parser.
        unsafe {
            let _ = unsafe_c::yaml_parser_initialize(state.pointer());
            unsafe_c::yaml_parser_set_input_string(
                state.pointer(),
                text.as_ptr(),
                text.len() as u64,
            );
        }
        Parser {
            state,
            text: PhantomData,
        }
    }

    /// After the end or an error, there is only `StreamEnd`.
    pub fn next(&mut self) -> Result<Event, SyntaxError> {
        let mut event = MaybeUninit::uninit();
        // SAFETY: the parser is initialised. On success so is the event, which is copied before it
        // is freed; on failure it owns nothing.
        unsafe {
            if !unsafe_c::yaml_parser_parse(self.state.pointer(), event.as_mut_ptr()).ok {
                return Err(self.error());
            }
            let copy = copy_event(event.assume_init_ref());
            unsafe_c::yaml_event_delete(event.as_mut_ptr());
            Ok(copy)
        }
    }

    fn error(&self) -> SyntaxError {
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        unsafe {
            let state = &*self.state.pointer();
            SyntaxError {
                problem: copy_text(state.problem.cast()).unwrap_or_default(),
                context: copy_text(state.context.cast()).unwrap_or_default(),
                mark: state.problem_mark.into(),
            }
        }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: the parser is initialised, and is not used again.
        unsafe { unsafe_c::yaml_parser_delete(self.state.pointer()) }
    }
}

/// # Safety
/// The event must be as the parser made it.
unsafe fn copy_event(event: &unsafe_c::yaml_event_t) -> Event {
    // SAFETY: the type says which member of the union is set. Anchors and tags are null or C
    // strings, and a scalar's value is never null and has `length` bytes.
    let data = unsafe {
        match event.type_ {
            unsafe_c::YAML_STREAM_START_EVENT => EventData::StreamStart,
            unsafe_c::YAML_DOCUMENT_START_EVENT => EventData::DocumentStart,
            unsafe_c::YAML_DOCUMENT_END_EVENT => EventData::DocumentEnd,
            unsafe_c::YAML_ALIAS_EVENT => EventData::Alias {
                anchor: copy_text(event.data.alias.anchor).unwrap_or_default(),
            },
            unsafe_c::YAML_SCALAR_EVENT => {
                let scalar = event.data.scalar;
                let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                EventData::Scalar {
                    anchor: copy_text(scalar.anchor),
                    tag: copy_text(scalar.tag),
                    value: String::from_utf8_lossy(bytes).into_owned(),
                    is_plain: scalar.style == unsafe_c::YAML_PLAIN_SCALAR_STYLE,
                }
            }
            unsafe_c::YAML_SEQUENCE_START_EVENT => {
                let start = event.data.sequence_start;
                EventData::SequenceStart {
                    anchor: copy_text(start.anchor),
                    tag: copy_text(start.tag),
                }
            }
            unsafe_c::YAML_SEQUENCE_END_EVENT => EventData::SequenceEnd,
            unsafe_c::YAML_MAPPING_START_EVENT => {
                let start = event.data.mapping_start;
                EventData::MappingStart {
                    anchor: copy_text(start.anchor),
                    tag: copy_text(start.tag),
                }
            }
            unsafe_c::YAML_MAPPING_END_EVENT => EventData::MappingEnd,
            _ => EventData::StreamEnd,
        }
    };
    Event {
        data,
        start: event.start_mark.into(),
    }
}

/// # Safety
/// The pointer must be null or a C string.
unsafe fn copy_text(text: *const u8) -> Option<String> {
    // SAFETY: it is not null, so it is a C string.
    (!text.is_null()).then(|| {
        unsafe { CStr::from_ptr(text.cast()) }
            .to_string_lossy()
            .into_owned()
    })
}
