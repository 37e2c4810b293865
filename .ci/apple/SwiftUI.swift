// The declarations keep their parameters and isolation. Results are simplified, since nothing is drawn.
@_exported import Foundation
@_exported import Observation

public protocol EnvironmentKey {
  associatedtype Value
  static var defaultValue: Value { get }
}
public struct EnvironmentValues {
  public subscript<K: EnvironmentKey>(key: K.Type) -> K.Value {
    get { K.defaultValue }
    set {}
  }
}
@propertyWrapper public struct Environment<Value> {
  public init(_ keyPath: KeyPath<EnvironmentValues, Value>) {}
  public var wrappedValue: Value { fatalError() }
}
@propertyWrapper public struct State<Value> {
  public init(wrappedValue value: Value) {}
  public init(initialValue value: Value) {}
  public var wrappedValue: Value {
    get { fatalError() }
    nonmutating set {}
  }
  public var projectedValue: Binding<Value> { fatalError() }
}
extension State where Value: ExpressibleByNilLiteral { public init() { fatalError() } }
public struct Binding<Value> {}

@MainActor @preconcurrency public protocol View {
  associatedtype Body: View
  @ViewBuilder @MainActor @preconcurrency var body: Body { get }
}
extension Never: View { public var body: Never { return fatalError() } }
public protocol Primitive: View {}
extension Primitive { public var body: Never { return fatalError() } }
public struct Built: Primitive {}
@resultBuilder public struct ViewBuilder {
  public static func buildBlock<each Content: View>(_ content: repeat each Content) -> Built { fatalError() }
  public static func buildIf(_ content: Built?) -> Built { fatalError() }
}

public struct LocalizedStringKey: ExpressibleByStringLiteral { public init(stringLiteral value: String) {} }
public struct SearchFieldPlacement: Sendable { public static let automatic: Self = Self() }
public struct Text: Primitive { public init<S: StringProtocol>(_ content: S) {} }
public struct ProgressView: Primitive { public init() {} }
public struct Button: Primitive {
  public init(_ titleKey: LocalizedStringKey, action: @escaping @MainActor () -> Void) {}
}
public struct HStack<Content: View>: Primitive { public init(@ViewBuilder content: () -> Content) {} }
public struct List<Content: View>: Primitive { public init(@ViewBuilder content: () -> Content) {} }
public struct NavigationStack<Root: View>: Primitive { public init(@ViewBuilder root: () -> Root) {} }
public struct ForEach<Data: RandomAccessCollection, Content: View>: Primitive where Data.Element: Identifiable {
  public init(_ data: Data, @ViewBuilder content: @escaping (Data.Element) -> Content) {}
}

extension View {
  public nonisolated func environment<V>(_ keyPath: WritableKeyPath<EnvironmentValues, V>, _ value: V) -> Built {
    fatalError()
  }
  public nonisolated func id<ID: Hashable>(_ id: ID) -> Built { fatalError() }
  public nonisolated func opacity(_ opacity: Double) -> Built { fatalError() }
  public nonisolated func onAppear(perform action: (() -> Void)? = nil) -> Built { fatalError() }
  public nonisolated func searchable(
    text: Binding<String>, placement: SearchFieldPlacement = .automatic, prompt: Text? = nil
  ) -> Built { fatalError() }
  public nonisolated func refreshable(@_inheritActorContext action: @escaping @Sendable () async -> Void) -> Built {
    fatalError()
  }
  public nonisolated func task(
    priority: TaskPriority = .userInitiated, @_inheritActorContext _ action: @escaping @Sendable () async -> Void
  ) -> Built { fatalError() }
  public nonisolated func task<T: Equatable>(
    id value: T, priority: TaskPriority = .userInitiated,
    @_inheritActorContext _ action: @escaping @Sendable () async -> Void
  ) -> Built { fatalError() }
}
