/// Collects the fields of a mapping.
@resultBuilder
public enum FieldsBuilder<Model> {
  /// One field.
  public static func buildExpression(_ field: Field<Model>) -> [Field<Model>] { [field] }
  /// Fields that several mappings share.
  @_disfavoredOverload
  public static func buildExpression(_ fields: [Field<Model>]) -> [Field<Model>] { fields }
  /// The fields in the order written.
  public static func buildBlock(_ parts: [Field<Model>]...) -> [Field<Model>] { parts.flatMap { $0 } }
  /// Supports `if`.
  public static func buildOptional(_ part: [Field<Model>]?) -> [Field<Model>] { part ?? [] }
  /// Supports `if` with `else`.
  public static func buildEither(first part: [Field<Model>]) -> [Field<Model>] { part }
  /// Supports `if` with `else`.
  public static func buildEither(second part: [Field<Model>]) -> [Field<Model>] { part }
  /// Supports `for`.
  public static func buildArray(_ parts: [[Field<Model>]]) -> [Field<Model>] { parts.flatMap { $0 } }
}
