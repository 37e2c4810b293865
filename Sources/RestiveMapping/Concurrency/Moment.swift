import Foundation

/// A reading of the system's steady clock.
///
/// All processes on a machine share this clock, and setting the date does not move it. It starts again when the
/// machine does, so a moment from a file may be compared only if it was written after that file was opened.
package struct Moment: Sendable, Hashable, Comparable {
  package let nanoseconds: Int64

  package static let distantPast: Moment = Moment(nanoseconds: .min)

  package init(nanoseconds: Int64) { self.nanoseconds = nanoseconds }

  package static var now: Moment {
    var time = timespec()
    clock_gettime(CLOCK_MONOTONIC, &time)
    return Moment(nanoseconds: Int64(time.tv_sec) * 1_000_000_000 + Int64(time.tv_nsec))
  }

  package static func < (left: Moment, right: Moment) -> Bool { left.nanoseconds < right.nanoseconds }
}
