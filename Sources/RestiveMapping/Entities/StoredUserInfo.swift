/// The `userInfo` that models get while a store codes them. A store does so in many places, so it is set around its work.
package enum StoredUserInfo {
  @TaskLocal package static var current: [CodingUserInfoKey: any Sendable] = [:]

  @inline(__always)
  package static func using<Value>(_ userInfo: [CodingUserInfoKey: any Sendable], _ body: () throws -> Value) rethrows
    -> Value
  {
    try userInfo.isEmpty ? body() : $current.withValue(userInfo, operation: body)
  }
}
