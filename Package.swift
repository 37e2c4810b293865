// swift-tools-version: 6.2

import PackageDescription

let package: Package = Package(
  name: "Restive",
  platforms: [.iOS(.v17), .macOS(.v14), .tvOS(.v17), .watchOS(.v10), .visionOS(.v1)],
  products: [
    .library(name: "Restive", targets: ["Restive"]),
    .library(name: "RestiveMapping", targets: ["RestiveMapping"]),
    .library(name: "RestiveHTTP", targets: ["RestiveHTTP"]),
    .library(name: "RestiveStore", targets: ["RestiveStore"]),
    .library(name: "RestiveTesting", targets: ["RestiveTesting"]),
  ],
  targets: [
    .target(name: "RestiveMapping"),
    .target(
      name: "RestiveHTTP",
      dependencies: ["RestiveMapping", .target(name: "CRestiveCurl", condition: .when(platforms: [.linux]))],
      resources: [.copy("PrivacyInfo.xcprivacy")]),
    .target(
      name: "RestiveStore", dependencies: ["RestiveMapping", "CRestiveSQLite"],
      resources: [.copy("PrivacyInfo.xcprivacy")]),
    .target(name: "Restive", dependencies: ["RestiveMapping", "RestiveHTTP", "RestiveStore"]),
    .target(name: "RestiveTesting", dependencies: ["RestiveMapping", "RestiveHTTP", "RestiveStore"]),
    .executableTarget(name: "RestiveDemo", dependencies: ["Restive", "RestiveTesting"]),

    .systemLibrary(name: "CRestiveSQLite", providers: [.apt(["libsqlite3-dev"])]),
    // Linked by their versioned names, which every system that runs Swift has, so that no -dev package is needed.
    .target(
      name: "CRestiveCurl",
      linkerSettings: [":libcurl.so.4", ":libz.so.1"].map { .linkedLibrary($0, .when(platforms: [.linux])) }),

    .testTarget(name: "RestiveMappingTests", dependencies: ["RestiveMapping"]),
    .target(name: "CLookupHook", path: "Tests/CLookupHook"),
    .target(name: "CTestWidth", path: "Tests/CTestWidth"),
    .testTarget(
      name: "RestiveHTTPTests", dependencies: ["CLookupHook", "CTestWidth", "RestiveHTTP", "RestiveTesting"]),
    .testTarget(name: "RestiveStoreTests", dependencies: ["RestiveStore", "CRestiveSQLite"]),
    .testTarget(
      name: "RestiveTests", dependencies: ["Restive", "RestiveTesting", "CRestiveSQLite"], exclude: ["Released/Files"]),
    // With the settings of a new app in Xcode 26.
    .testTarget(
      name: "RestiveAppTests", dependencies: ["Restive", "RestiveTesting"],
      swiftSettings: [.defaultIsolation(MainActor.self)]
        + ["NonisolatedNonsendingByDefault", "InferIsolatedConformances", "MemberImportVisibility"].map {
          .enableUpcomingFeature($0)
        }),
  ],
  swiftLanguageModes: [.v6]
)
