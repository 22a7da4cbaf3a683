use forms::{calls, types, Status};

mod sys;
mod forms {
    include!(env!("BINDINGS"));
    define!(
        misaligned => |byte, words| words.iter_mut().for_each(|word| *word += u64::from(byte.unwrap()[0])),
        length => |text| text.unwrap().count_bytes() as i32,
    );
}

fn slices(eid: u64) {
    assert_eq!(forms::dot(eid, &[1, 2], &[3, 4]), Ok(11));
    assert_eq!(forms::dot(eid, &[], &[]), Ok(0));
    assert_eq!(
        forms::dot(eid, &[1, 2], &[3]),
        Err(Status::INVALID_PARAMETER)
    );
    assert_eq!(
        forms::dot(eid, &[1], &[3, 4]),
        Err(Status::INVALID_PARAMETER)
    );
    assert_eq!(
        forms::dot(eid, &[1; 256], &[1; 256]),
        Err(Status::INVALID_PARAMETER)
    );

    let mut text = *b"......";
    assert_eq!(forms::copy(eid, c"abc", &mut text), Ok(3));
    assert_eq!(&text, b"abc...");

    assert_eq!(forms::grid(eid, &[0; 9], 2, 3), Ok(7));
    assert_eq!(
        forms::grid(eid, &[0; 6], 2, 3),
        Err(Status::INVALID_PARAMETER)
    );
    assert_eq!(
        forms::grid(eid, &[0; 6], 1 << 32, 1 << 32),
        Err(Status::INVALID_PARAMETER)
    );
    assert_eq!(forms::blocks(eid, &[1; 7], 2, 3), Ok(6));
    assert_eq!(
        forms::blocks(eid, &[1; 5], 2, 3),
        Err(Status::INVALID_PARAMETER)
    );
}

fn structs(eid: u64) {
    let (mut pair, mut out) = ([1, 2], unsafe { std::mem::zeroed::<types::padded>() });
    assert_eq!(forms::swap(eid, &mut pair, &mut out, true), Ok(false));
    assert_eq!(
        (pair, bool::from(out.r#type), out.rest),
        ([2, 1], true, [0, 0, 7])
    );

    let pair = sys::pair_t {
        first: 1,
        second: 2,
    };
    let named = types::named { name: [0; 6], pair };
    assert_eq!(forms::headers(eid, pair, &named, &[4, 5, 6]), Ok(4));
    assert_eq!(
        forms::headers(eid, pair, &named, &[4]),
        Err(Status::INVALID_PARAMETER)
    );
    assert_eq!((types::LOW, types::MIDDLE), (-1, 0));

    let mut items = [1, 2];
    let mut deep = types::deep {
        n: 2,
        items: items.as_mut_ptr(),
    };
    assert_eq!(unsafe { forms::follow(eid, &40, &mut deep) }, Ok(42));
}

fn batches(eid: u64) {
    let (mut short, mut long) = ([0; 2], [0; 8]);
    let mut copies = [
        calls::copy::new(c"abc", &mut short).unwrap(),
        calls::copy::new(c"defg", &mut long).unwrap(),
    ];
    forms::copy_batch(eid, &mut copies).unwrap();
    assert_eq!(copies.map(|call| call.result()), [2, 4]);
    assert_eq!((&short, &long[..5]), (b"ab", &b"defg\0"[..]));

    let rows: Vec<_> = (0..1000).map(|n| [n]).collect();
    let mut dots: Vec<_> = rows
        .iter()
        .map(|row| calls::dot::new(row, row).unwrap())
        .collect();
    forms::dot_batch(eid, &mut dots).unwrap();
    assert!(dots.iter().zip(0..).all(|(call, n)| call.result() == n * n));
    assert_eq!(forms::dot_batch(eid, &mut []), Ok(()));
    assert_eq!(forms::dot_batch(eid + 1, &mut dots).unwrap_err().done, 0);
}

#[unsafe(no_mangle)]
extern "C" fn call_everything(eid: u64) {
    slices(eid);
    structs(eid);
    batches(eid);
    assert_eq!(
        [forms::cached(eid, 5), forms::cached(eid, 5)],
        [Ok(5), Ok(5)]
    );
    forms::forget(eid, 5).unwrap();
    assert_eq!(
        [forms::cached(eid, 5), forms::twice(eid, 5)],
        [Ok(6), Ok(14)]
    );
    assert_eq!(forms::ask(eid), Ok(Status::SUCCESS));
    println!("right");
}
