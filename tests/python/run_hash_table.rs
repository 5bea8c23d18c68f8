//! Runs each row of the hash table on standard input, and writes its bytes to a file named by its
//! number, in the current folder. The test hashes them, since Rust's own library has no SHA-256.

use std::error::Error;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::{fs, io, ptr};

type Handle = *mut c_void;
type Outcome<T> = Result<T, Box<dyn Error>>;

const CPU: c_int = 1;

#[link(name = "ndforge")]
unsafe extern "C" {
    fn MXGetLastError() -> *const c_char;
    fn NDFGeneratorSetState(generator: Handle, seed: u64, draw: u64) -> c_int;
    fn MXGetFunction(name: *const c_char, out: &mut Handle) -> c_int;
    fn MXFuncInvokeEx(
        function: Handle,
        inputs: *mut Handle,
        scalars: *mut f32,
        outputs: &mut Handle,
        count: c_int,
        keys: *const *const c_char,
        values: *const *const c_char,
    ) -> c_int;
    fn MXNDArrayCreateEx(
        shape: *const u32,
        ndim: u32,
        device_type: c_int,
        device_id: c_int,
        delay_alloc: c_int,
        dtype: c_int,
        out: &mut Handle,
    ) -> c_int;
    fn MXNDArraySyncCopyToCPU(array: Handle, data: *mut u8, size: usize) -> c_int;
    fn MXNDArrayFree(array: Handle) -> c_int;
}

fn check(status: c_int) -> Outcome<()> {
    if status == 0 {
        return Ok(());
    }
    Err(unsafe { CStr::from_ptr(MXGetLastError()) }.to_str()?.into())
}

fn items(field: &str, separator: char) -> impl Iterator<Item = &str> {
    field.split(separator).filter(|item| *item != "-")
}

fn pointers(texts: &[CString]) -> Vec<*const c_char> {
    texts.iter().map(|text| text.as_ptr()).collect()
}

fn run(row: &str) -> Outcome<Vec<u8>> {
    let [seed, op, dtype, shape, params, _] = row.split('\t').collect::<Vec<_>>()[..] else {
        return Err(format!("expected six columns: {row}").into());
    };
    let (code, item_size) = match dtype {
        "float32" => (0, 4),
        "float64" => (1, 8),
        "float16" => (2, 2),
        "uint8" => (3, 1),
        "int32" => (4, 4),
        "int8" => (5, 1),
        "int64" => (6, 8),
        "bool" => (7, 1),
        "int16" => (8, 2),
        "uint16" => (9, 2),
        "uint32" => (10, 4),
        "uint64" => (11, 8),
        "bfloat16" => (12, 2),
        "complex64" => (13, 8),
        "complex128" => (14, 16),
        _ => return Err(format!("unknown dtype {dtype}").into()),
    };
    let shape: Vec<u32> = items(shape, ',')
        .map(str::parse)
        .collect::<Result<_, _>>()?;
    let (mut keys, mut values) = (Vec::new(), Vec::new());
    for param in items(params, ' ') {
        let (key, value) = param.split_once('=').ok_or("expected key=value")?;
        keys.push(CString::new(key)?);
        values.push(CString::new(value)?);
    }

    let size = shape.iter().product::<u32>() as usize;
    let mut bytes = vec![0; size * item_size];
    let (mut function, mut array) = (ptr::null_mut(), ptr::null_mut());
    unsafe {
        check(NDFGeneratorSetState(ptr::null_mut(), seed.parse()?, 0))?;
        check(MXGetFunction(CString::new(op)?.as_ptr(), &mut function))?;
        let ndim = shape.len() as u32;
        check(MXNDArrayCreateEx(
            shape.as_ptr(),
            ndim,
            CPU,
            0,
            0,
            code,
            &mut array,
        ))?;
        check(MXFuncInvokeEx(
            function,
            ptr::null_mut(),
            ptr::null_mut(),
            &mut array,
            keys.len() as c_int,
            pointers(&keys).as_ptr(),
            pointers(&values).as_ptr(),
        ))?;
        check(MXNDArraySyncCopyToCPU(array, bytes.as_mut_ptr(), size))?;
        check(MXNDArrayFree(array))?;
    }
    Ok(bytes)
}

fn main() -> Outcome<()> {
    let table = io::read_to_string(io::stdin())?;
    let rows = table.lines().filter(|line| !line.starts_with('#')).skip(1);
    for (number, row) in rows.enumerate() {
        fs::write(number.to_string(), run(row)?)?;
    }
    Ok(())
}
