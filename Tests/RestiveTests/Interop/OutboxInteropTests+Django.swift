import Foundation
import Restive
import Testing

extension OutboxInteropTests {
  /// Django REST framework, as `.ci/django-server.py` sets it up.
  @Suite(.enabled(if: setting("DJANGO_URL") != nil, "DJANGO_URL is not set")) struct Django {
    struct Oven: Codable, Equatable {
      var degrees: Int?
      var mode: String?
    }

    struct Step: Storable, Equatable {
      var id: Int = 0
      var text: String

      static let table: StoreTable<Step> = StoreTable("steps")
    }

    struct Recipe: Storable, Equatable {
      var id: Int = 0
      var name: String = "Bread"
      var oven: Oven = Oven(degrees: 200, mode: "fan")
      var steps: [Step] = []

      static let table: StoreTable<Recipe> = StoreTable("recipes")
    }

    func launch(_ changes: PatchStyle = .topLevel) throws -> ObjectManager {
      try ObjectManager(baseURL: url("DJANGO_URL"), store: ObjectStore.inMemory()) {
        APIRoute(Recipe.self, "recipes/\(\.id)/")
        APIRoute(Recipe.self, "recipes/", method: .post)
        APIRoute(Step.self, "steps/\(\.id)/")
        APIConventions { $0.changes = changes }
        OutboxPolicy.manual { _ in }
      }
    }

    /// The case of a merge patch shows that the server does replace a nested value.
    @Test(arguments: [(PatchStyle.topLevel, "grill"), (.mergePatch, nil)] as [(PatchStyle, String?)])
    func aNestedValueMustGoWholeWithItsNewestSiblings(changes: PatchStyle, mode: String?) async throws {
      let (manager, other) = (try launch(changes), try launch())
      let recipe = try await manager.post(Recipe(steps: [Step(text: "Knead")]))
      try await manager.outbox.update(recipe) { $0.oven.degrees = 230 }
      var theirs = recipe
      (theirs.name, theirs.oven.mode) = ("Toast", "grill")
      try await other.patch(theirs, from: recipe)
      try await manager.get(recipe)

      #expect(try await manager.outbox.flush() == [])
      theirs.oven = Oven(degrees: 230, mode: mode)
      #expect(try await launch().get(Recipe(id: recipe.id, oven: Oven())) == theirs)
    }

    @Test func nestedDraftsAreCreatedWithTheirParentAndTakeTheirIDs() async throws {
      let (manager, other) = (try launch(), try launch())
      let store = try #require(manager.store)
      let draft = try await manager.outbox.create(Recipe(steps: ["Fold", "Rest", "Fold"].map { Step(text: $0) }))
      let rest = try #require(await store.find(draft)).steps[1]
      try await manager.outbox.update(rest) { $0.text = "Rest for an hour" }
      try await manager.outbox.update(draft) { $0.name = "Sourdough" }

      #expect(try await manager.outbox.flush() == [])
      let stored = try #require(await store.find(draft))
      #expect(stored.name == "Sourdough")
      #expect(stored.steps.map(\.text) == ["Fold", "Rest for an hour", "Fold"])
      #expect(try await other.get(stored) == stored)
      #expect(try await store.fetch(Step.all.sorted(by: \.id)) == stored.steps)
    }
  }
}
