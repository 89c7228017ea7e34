"""The methods of the two papers, `kmeans`, and the means to name and call any method."""
