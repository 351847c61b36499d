//! Cargo, Go, Maven and Gradle. Each fetches what it needs as it builds.

use super::{Detected, Name, Project, at};

pub fn rust(project: &Project, found: &mut Detected) -> Result<(), String> {
    const MANIFEST: &str = "Cargo.toml";
    if !project.has(MANIFEST) {
        return Ok(());
    }
    let manifest = project.toml(MANIFEST)?;
    let chooses_members = at(&manifest, "workspace.default-members").is_some();
    let has_members = at(&manifest, "workspace.members").is_some();
    let all = if has_members && !chooses_members { " --workspace" } else { "" };
    found.add(Name::Build, &format!("cargo build{all}"), MANIFEST);
    found.add(Name::Test, &format!("cargo test{all}"), MANIFEST);
    let tables = ["lints.clippy", "workspace.lints.clippy"];
    let in_manifest = tables.iter().find_map(|table| at(&manifest, table)).map(|_| MANIFEST);
    if let Some(source) = project.first(&["clippy.toml", ".clippy.toml"]).or(in_manifest) {
        found.add(Name::Lint, &format!("cargo clippy{all}"), source);
    }
    Ok(())
}

pub fn go(project: &Project, found: &mut Detected) -> Result<(), String> {
    const MANIFEST: &str = "go.mod";
    if !project.has(MANIFEST) {
        return Ok(());
    }
    found.add(Name::Install, "go mod download", MANIFEST);
    found.add(Name::Build, "go build ./...", MANIFEST);
    found.add(Name::Test, "go test ./...", MANIFEST);
    match project.first(&[".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json"]) {
        Some(source) => found.add(Name::Lint, "golangci-lint run", source),
        None => found.add(Name::Lint, "go vet ./...", MANIFEST),
    }
    Ok(())
}

pub fn maven(project: &Project, found: &mut Detected) -> Result<(), String> {
    const MANIFEST: &str = "pom.xml";
    if !project.has(MANIFEST) {
        return Ok(());
    }
    let maven = if project.has("mvnw") { "./mvnw" } else { "mvn" };
    found.add(Name::Build, &format!("{maven} -B -DskipTests package"), MANIFEST);
    found.add(Name::Test, &format!("{maven} -B test"), MANIFEST);
    if project.text(MANIFEST)?.contains("spotless-maven-plugin") {
        found.add(Name::Lint, &format!("{maven} -B spotless:check"), MANIFEST);
    }
    Ok(())
}

pub fn gradle(project: &Project, found: &mut Detected) -> Result<(), String> {
    let scripts = ["build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"];
    let Some(source) = project.first(&scripts) else { return Ok(()) };
    let gradle = if project.has("gradlew") { "./gradlew" } else { "gradle" };
    found.add(Name::Build, &format!("{gradle} assemble"), source);
    found.add(Name::Test, &format!("{gradle} test"), source);
    if project.text(source)?.contains("com.diffplug.spotless") {
        found.add(Name::Lint, &format!("{gradle} spotlessCheck"), source);
    }
    Ok(())
}
