import Foundation

/// Runs `body`, and then frees what Foundation has autoreleased in it on Apple platforms. Without this, that stays in
/// memory until a loop of ours, or a thread of our own, has ended.
@inline(__always)
package func releasingTemporaries<Value>(_ body: () throws -> Value) rethrows -> Value {
  #if canImport(Darwin)
    try autoreleasepool(invoking: body)
  #else
    try body()
  #endif
}
