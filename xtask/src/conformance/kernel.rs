//! What a kernel cannot give a test.

use crate::board::Board;

/// The effective-target keywords that hold on the boards, and not inside this kernel.
pub(super) fn lacks(board: Board) -> &'static [&'static str] {
    match board {
        Board::Kernel("linux") => &["tls", "tls_runtime", "large_long_double"],
        Board::Kernel("freertos") => &["lp64", "large_long_double"],
        _ => &[],
    }
}

/// What a test needs of the C library or the kernel, if that is why it could not be built. A routine
/// of OpenMP that is missing is a failure.
pub(super) fn unmet_need(board: Board, error: &str) -> Option<String> {
    let Board::Kernel(_) = board else { return None };
    if ["SSE register", "SSE vector", "x87 register"].iter().any(|text| error.contains(text)) {
        return Some("it needs floating point".into());
    }
    let pattern = r"^the program needs (.+), which|fatal error: ([\w/.]+\.h): No such file";
    let found = regex_lite::Regex::new(pattern).ok()?.captures(error)?;
    let need = found.get(1).or(found.get(2))?.as_str();
    let is_openmp = ["GOMP_", "omp_", "omp.h"].iter().any(|name| need.contains(name));
    (!is_openmp).then(|| format!("it needs {need}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_not_openmp_excuses_a_test() {
        let need = |error| unmet_need(Board::Kernel("linux"), error);
        assert_eq!(need("the program needs fork, which it lacks").unwrap(), "it needs fork");
        assert_eq!(
            need("the program needs __atomic_compare_exchange_16, which").unwrap(),
            "it needs __atomic_compare_exchange_16"
        );
        assert_eq!(need("the program needs fork, GOMP_task, which it lacks"), None);
        assert_eq!(need("with 4 threads it exited\nthe program needs fork, which"), None);
    }
}
