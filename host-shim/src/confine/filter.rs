//! The seccomp filter. It refuses `prlimit` on another process, which Landlock lets through: a CPU
//! limit of zero kills as surely as a signal.

use nix::libc;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, TargetArch, sock_filter,
};

/// The number of `prlimit`.
const NATIVE: i64 = libc::SYS_prlimit64 as _;
/// Its number in a program for x32, which has 32-bit pointers but passes for a 64-bit one.
const X32: i64 = NATIVE | 0x4000_0000;
/// Its number in a 32-bit program.
const NARROW: i64 = match () {
    () if cfg!(target_arch = "x86_64") => 340,
    () if cfg!(target_arch = "aarch64") => 369,
    () => NATIVE,
};
/// The bit that the kernel sets in the architecture of a 64-bit program's call.
const IS_64_BIT: u32 = 0x8000_0000;

/// seccompiler serves one architecture, and begins each filter by killing a program of any other.
/// A worker may run 32-bit programs too, so the call's width picks the rules instead.
pub(super) fn compile() -> Result<BpfProgram, BackendError> {
    let (wide, narrow) = (refusing(&[NATIVE, X32])?, refusing(&[NARROW])?);
    let [load_architecture, _compare, _kill, wide @ ..] = &wide[..] else {
        unreachable!("each filter begins with its check")
    };
    let [_load, _compare, _kill, narrow @ ..] = &narrow[..] else {
        unreachable!("each filter begins with its check")
    };
    let code = (libc::BPF_JMP | libc::BPF_JSET) as u16;
    let skip_narrow = sock_filter { code, k: IS_64_BIT, jt: narrow.len() as u8, jf: 0 };
    Ok([&[load_architecture.clone(), skip_narrow], narrow, wide].concat())
}

/// A filter for `prlimit` under these numbers. A process may still set its own limits, by the pid
/// 0, and read anyone's.
fn refusing(numbers: &[i64]) -> Result<BpfProgram, BackendError> {
    let is_given = |argument, width| SeccompCondition::new(argument, width, SeccompCmpOp::Ne, 0);
    let pid = is_given(0, SeccompCmpArgLen::Dword)?;
    let new_limit = is_given(2, SeccompCmpArgLen::Qword)?;
    let rule = SeccompRule::new(vec![pid, new_limit])?;
    let rules = numbers.iter().map(|number| (*number, vec![rule.clone()])).collect();
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    // The architecture shows only in the check that `compile` takes out.
    SeccompFilter::new(rules, SeccompAction::Allow, refuse, TargetArch::x86_64)?.try_into()
}

#[cfg(test)]
mod tests {
    use libc::{BPF_ABS, BPF_JA, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET};

    use super::*;

    /// Runs the filter as the kernel does, since not every kernel takes calls of each width.
    fn verdict(architecture: u32, number: i64, pid: u32, limit: u64) -> u32 {
        let call =
            [number as u32, architecture, 0, 0, pid, 0, 0, 0, limit as u32, (limit >> 32) as u32];
        let (mut steps, mut loaded) = (compile().unwrap().into_iter(), 0);
        let mut skip = 0;
        loop {
            let sock_filter { code, jt, jf, k } = steps.nth(skip).unwrap();
            let branch = |holds| usize::from(if holds { jt } else { jf });
            skip = match u32::from(code) {
                BPF_RET => return k,
                code if code == BPF_JMP | BPF_JA => k as usize,
                code if code == BPF_JMP | BPF_JEQ => branch(loaded == k),
                code if code == BPF_JMP | BPF_JSET => branch(loaded & k != 0),
                code => {
                    assert_eq!(code, BPF_LD | BPF_ABS);
                    loaded = call[k as usize / 4];
                    0
                }
            };
        }
    }

    #[test]
    fn only_setting_anothers_limit_is_refused_at_each_width() {
        let refused = libc::SECCOMP_RET_ERRNO | libc::EPERM as u32;
        for (width, number) in [(IS_64_BIT, NATIVE), (IS_64_BIT, X32), (0, NARROW)] {
            assert_eq!(verdict(width, number, 7, 8), refused);
            assert_eq!(verdict(width, number, 7, 1 << 32), refused);
            for (number, pid, limit) in [(number, 0, 8), (number, 7, 0), (number + 1, 7, 8)] {
                assert_eq!(verdict(width, number, pid, limit), libc::SECCOMP_RET_ALLOW);
            }
        }
    }
}
