<#-- The input of BundleMetadata: one dependency per line. -->
<#list dependencyMap as entry>
<#assign project = entry.getKey()>
${project.groupId}:${project.artifactId}:${project.version}:${entry.getValue()?join(" or ")}
</#list>
