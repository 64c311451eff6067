//! What `run` and `restart` say of a worker that could not have its caller's limits.

use stepin::WorkerInfo;
use stepin::words::listed;
use stepin_host::protocol::ProcessLimits;

use crate::cli::print::output::Output;

pub fn remark_on_limits(worker: &WorkerInfo, out: &mut Output) {
    let Some((host, program)) = worker.host_pid.zip(worker.pid) else { return };
    let lacking = ProcessLimits::current().not_given(host, program);
    if !lacking.is_empty() {
        out.remark(format_args!(
            "Like the daemon, it has {}. After `stepin daemon restart`, new workers get yours.",
            listed(lacking)
        ));
    }
}
