//! Functions for trying a host, and how arguments and returns travel.

use std::time::Duration;

use crate::data::hash::Algorithm;
use crate::runtime::grains::SALT_VERSION;
use crate::runtime::prelude::*;

exec! {
    /// Answer true, to show that the host can be reached.
    "test.ping" strict => ping(NoArguments),
    /// Answer true.
    "test.true" strict => ping(NoArguments),
    /// Answer false.
    "test.false" strict => deny(NoArguments),
    /// Return the text.
    "test.echo" strict => echo(Echo {
        /// What to return.
        text: Value,
    }),
    /// Return the data, to see how an outputter shows it.
    "test.outputter" strict => outputter(Outputter {
        /// What to return.
        data: Value,
    }),
    /// Return the arguments as they arrived.
    "test.arg" | "test.arg_clean" => arg(Anything {
        /// Any arguments.
        args: Varargs,
        /// Any keywords.
        kwargs: Rest,
    }),
    /// Return the Python type of each argument.
    "test.arg_type" => arg_type(Anything),
    /// Return the arguments as Python would print them.
    "test.arg_repr" => arg_repr(Anything),
    /// Return the keywords.
    "test.kwarg" => kwarg(Keywords {
        /// Any keywords.
        kwargs: Rest,
    }),
    /// Wait, then answer true.
    "test.sleep" strict => sleep(Sleep {
        /// Seconds.
        length: u64,
    }),
    /// Wait for a random time, then answer true.
    "test.rand_sleep" strict => rand_sleep(RandSleep {
        /// Seconds at most.
        max: u64 = 60,
    }),
    /// The version of Salt that brine answers as.
    "test.version" strict => version(NoArguments),
    /// The checksum of a random number.
    "test.random_hash" | "test.rand_str" strict => random_hash(RandomHash {
        /// The largest number.
        size: u64 = 9_999_999_999_i64,
        /// The kind of checksum.
        hash_type: Algorithm = "sha256",
    }),
    /// The options that the host was given.
    "test.get_opts" strict => get_opts(NoArguments),
    /// Call another function and return its value.
    "test.cross_test" strict => cross_test(CrossTest {
        /// The function.
        func: String,
        /// Its arguments.
        args: Vec<Value>,
    }),
    /// Answer true with the given exit status.
    "test.retcode" strict => retcode(Retcode {
        /// The status.
        code: i32 = 42,
    }),
    /// Fail with a message.
    "test.exception" strict => exception(Exception {
        /// The message.
        message: String = "Test Exception",
    }),
    /// Fail with the name of an exception and its arguments, as templates do to stop a render.
    "test.raise_exception" => raise_exception(Raise {
        /// The exception's name.
        name: String,
        /// Its message.
        args: Varargs,
    }),
    /// Fail unless the value is true.
    "test.assertion" strict => assertion(Assertion {
        /// The value.
        assertion: Value,
    }),
    /// The Fibonacci number at an index, and the seconds that it took.
    "test.fib" strict => fib(Fib {
        /// The index.
        num: u32,
    }),
    /// The Collatz sequence from a number, and the seconds that it took.
    "test.collatz" strict => collatz(Collatz {
        /// The first number.
        start: u64,
    }),
}

fn ping(_: NoArguments, _: &Host) -> Result<bool> {
    Ok(true)
}

fn deny(_: NoArguments, _: &Host) -> Result<bool> {
    Ok(false)
}

fn echo(Echo { text }: Echo, _: &Scope) -> Result<Value> {
    Ok(text)
}

fn outputter(Outputter { data }: Outputter, _: &Scope) -> Result<Value> {
    Ok(data)
}

fn arg(Anything { args, kwargs }: Anything, _: &Scope) -> Result<Map> {
    Ok(map! {"args" => args.0, "kwargs" => kwargs.0})
}

fn arg_type(Anything { args, kwargs }: Anything, _: &Scope) -> Result<Map> {
    let class = |value: &Value| format!("<class '{}'>", value.type_name());
    let kwargs: Map = kwargs
        .0
        .iter()
        .map(|(key, value)| (key, class(value)))
        .collect();
    Ok(map! {"args" => args.0.iter().map(class).collect::<Value>(), "kwargs" => kwargs})
}

fn arg_repr(Anything { args, kwargs }: Anything, _: &Scope) -> Result<Map> {
    let items: Vec<_> = args.0.iter().map(Value::repr).collect();
    let tuple = format!(
        "({}{})",
        items.join(", "),
        if items.len() == 1 { "," } else { "" }
    );
    Ok(map! {"args" => tuple, "kwargs" => Value::from(kwargs.0).repr()})
}

fn kwarg(Keywords { kwargs }: Keywords, _: &Scope) -> Result<Map> {
    Ok(kwargs.0)
}

fn sleep(Sleep { length }: Sleep, _: &Host) -> Result<bool> {
    std::thread::sleep(Duration::from_secs(length));
    Ok(true)
}

fn rand_sleep(RandSleep { max }: RandSleep, host: &Host) -> Result<bool> {
    sleep(
        Sleep {
            length: fastrand::u64(..=max),
        },
        host,
    )
}

fn version(_: NoArguments, _: &Scope) -> Result<String> {
    Ok(format!("{}.{}", SALT_VERSION[0], SALT_VERSION[1]))
}

fn random_hash(RandomHash { size, hash_type }: RandomHash, _: &Scope) -> Result<String> {
    Ok(hash_type.of_bytes(fastrand::u64(..=size).to_string().as_bytes()))
}

fn get_opts(_: NoArguments, scope: &Scope) -> Result<Map> {
    Ok(Map::clone(scope.opts()))
}

fn cross_test(CrossTest { func, args }: CrossTest, live: &Live) -> Result<Value> {
    live.call(&func, args.into())
}

fn retcode(Retcode { code }: Retcode, host: &Host) -> Result<bool> {
    host.set_retcode(code);
    Ok(true)
}

fn exception(Exception { message }: Exception, _: &Scope) -> Result<()> {
    bail!(message)
}

fn raise_exception(Raise { name, args }: Raise, _: &Scope) -> Result<()> {
    bail!("{name}: {}", args.texts().join(", "))
}

fn assertion(Assertion { assertion }: Assertion, _: &Scope) -> Result<()> {
    ensure!(assertion.is_truthy(), "the assertion is false");
    Ok(())
}

fn timed(compute: impl FnOnce() -> Option<Value>) -> Result<Vec<Value>> {
    let started = std::time::Instant::now();
    let value = compute().context("the numbers grow past 64 bits")?;
    Ok(vec![value, started.elapsed().as_secs_f64().into()])
}

fn fib(Fib { num }: Fib, _: &Host) -> Result<Vec<Value>> {
    timed(|| {
        (0..num)
            .try_fold((0u64, 1u64), |(a, b), _| Some((b, a.checked_add(b)?)))
            .map(|(a, _)| a.into())
    })
}

fn collatz(Collatz { mut start }: Collatz, _: &Host) -> Result<Vec<Value>> {
    timed(|| {
        let (mut steps, mut was_halved) = (Vec::<Value>::new(), false);
        while start > 1 {
            // Salt halves with Python's `/`, which makes a float.
            steps.push(if was_halved {
                (start as f64).into()
            } else {
                start.into()
            });
            was_halved |= start % 2 == 0;
            start = if start % 2 == 0 {
                start / 2
            } else {
                start.checked_mul(3)?.checked_add(1)?
            };
        }
        Some(steps.into())
    })
}
