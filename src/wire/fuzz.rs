use super::{FromThin, ToThin, decode, decode_bounded, encode, read};
use crate::data::Value;
use crate::data::fuzz::Parser;

inventory::submit! {
    Parser {
        name: "frames",
        seeds: &[
            b"\x81\xaaStateEnded\x93\x01\xa1t\x82\xa6result\xc3\xa7changes\x81\x01\x92\xcb\x3f\xf0\0\0\0\0\0\0\xc4\x01a",
            b"\x81\xacStateStarted\x94\x01\xa1a\xa8test.nop\x02",
            b"\x81\xa3Log\x92\xa4Info\xa2hi",
            b"\0\0\0\x0a\xa9Heartbeat",
        ],
        check,
    }
}

fn check(input: &[u8]) {
    let _ = read::<ToThin>(&mut &*input);
    let _ = decode::<ToThin>(input);
    let _ = decode_bounded::<FromThin>(input);
    if let Ok(value) = decode_bounded::<Value>(input) {
        value.repr();
        let frame = encode(&value).unwrap();
        assert_eq!(
            encode(&decode::<Value>(&frame[4..]).unwrap()).unwrap(),
            frame
        );
    }
}
